import ca.uhn.hl7v2.*;
import ca.uhn.hl7v2.app.Connection;
import ca.uhn.hl7v2.llp.MinLowerLayerProtocol;
import ca.uhn.hl7v2.model.*;
import ca.uhn.hl7v2.parser.*;
import ca.uhn.hl7v2.protocol.ReceivingApplication;
import ca.uhn.hl7v2.util.StandardSocketFactory;
import ca.uhn.hl7v2.util.idgenerator.InMemoryIDGenerator;
import ca.uhn.hl7v2.validation.impl.ValidationContextFactory;
import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;

/**
 * HAPI at both ends of MLLP. Arguments: the port to serve on, and a folder for what it accepts, as XML.
 * A line of input is a port and a file to send there; the answer is the strictly checked ACK, as a line of XML.
 */
public class Peer implements ReceivingApplication<Message> {
    static final HapiContext hapi = new DefaultHapiContext();
    static Path accepted;
    static int count;

    public static void main(String[] arguments) throws Exception {
        accepted = Path.of(arguments[1]);
        hapi.setValidationContext(ValidationContextFactory.defaultValidation());
        hapi.getParserConfiguration().setUnexpectedSegmentBehaviour(UnexpectedSegmentBehaviourEnum.THROW_HL7_EXCEPTION);
        hapi.getParserConfiguration().setIdGenerator(new InMemoryIDGenerator());
        hapi.setLowerLayerProtocol(new MinLowerLayerProtocol(true));  // honours MSH-18
        hapi.setSocketFactory(new StandardSocketFactory() {
            public ServerSocket createServerSocket() throws IOException {
                return new ServerSocket() {
                    public void bind(SocketAddress any) throws IOException {
                        super.bind(new InetSocketAddress("127.0.0.1", ((InetSocketAddress) any).getPort()));
                    }
                };
            }
        });
        var server = hapi.newServer(Integer.parseInt(arguments[0]), false);
        server.registerApplication(new Peer());
        server.startAndWait();
        var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        out.println("ready");
        for (var in = new Scanner(System.in); in.hasNextLine(); ) {
            String[] request = in.nextLine().split(" ", 2);
            try {
                Message message = hapi.getPipeParser().parse(Files.readString(Path.of(request[1])));
                Connection kept = hapi.newClient("127.0.0.1", Integer.parseInt(request[0]), false);
                out.println(checked(kept.getInitiator().sendAndReceive(message)).replace("\n", ""));
            } catch (HL7Exception fault) {
                out.println(fault.toString().replace("\n", " "));
            }
        }
        System.exit(0);
    }

    public boolean canProcess(Message message) {
        return true;
    }

    public Message processMessage(Message message, Map<String, Object> about) throws HL7Exception {
        try {
            Path whole = Files.writeString(accepted.resolve("partial"), checked(message));
            Files.move(whole, accepted.resolve(String.format("%04d.xml", ++count)));
            return message.generateACK();
        } catch (IOException fault) {
            throw new HL7Exception(fault);
        }
    }

    /** Parsing checked the order of segments and each value's type. This adds the rest of HAPI's model of the version. */
    static String checked(Message message) throws HL7Exception {
        require(!(message instanceof GenericMessage), "The message has no standard structure");
        check(message);
        return hapi.getXMLParser().encode(message);
    }

    static void check(Group group) throws HL7Exception {
        for (String name : group.getNames()) {
            require(!group.isRequired(name) || !group.get(name).isEmpty(), name + " is required");
            for (Structure part : group.getAll(name)) {
                if (part instanceof Group inner && !inner.isEmpty()) check(inner);
                if (part instanceof Segment segment && !segment.isEmpty()) check(segment);
            }
        }
    }

    static void check(Segment segment) throws HL7Exception {
        int first = segment.getName().equals("MSH") ? 3 : 1;  // MSH-1 and MSH-2 are the delimiters
        // Earlier versions' lengths contradict their types: in 2.3.1, MSH-9 has three components and 7 characters.
        boolean hasLengths = segment.getMessage().getVersion().compareTo("2.5") >= 0;
        for (int field = first; field <= segment.numFields(); field++) {
            String place = segment.getName() + "-" + field;
            int repeats = segment.getMaxCardinality(field), length = hasLengths ? segment.getLength(field) : 0;
            require(!segment.isRequired(field) || !segment.getField(field, 0).isEmpty(), place + " is required");
            require(repeats < 1 || segment.getField(field).length <= repeats, place + " repeats too often");
            for (Type value : segment.getField(field)) {
                Type data = value instanceof Variable varies ? varies.getData() : value;
                require(data.getExtraComponents().numComponents() == 0, place + " has too many components");
                require(length < 1 || value.encode().length() <= length, place + " is too long");
            }
        }
    }

    static void require(boolean rule, String broken) throws HL7Exception {
        if (!rule) throw new HL7Exception(broken, ErrorCode.DATA_TYPE_ERROR);
    }
}

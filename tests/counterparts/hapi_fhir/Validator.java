import ca.uhn.fhir.context.FhirContext;
import ca.uhn.fhir.context.support.DefaultProfileValidationSupport;
import ca.uhn.fhir.validation.FhirValidator;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.*;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import org.hl7.fhir.common.hapi.validation.support.*;
import org.hl7.fhir.common.hapi.validation.validator.FhirInstanceValidator;

/** Answers a posted resource with what HAPI's validator finds in its very bytes. It calls no other server. */
public class Validator extends HttpServlet {
  private final FhirContext fhir = FhirContext.forR4Cached();
  private FhirValidator validator;

  /** Beyond R4 itself, it knows the definitions in the folder `package`. */
  @Override
  public void init() throws ServletException {
    var packaged = new PrePopulatedValidationSupport(fhir);
    try (var files = Files.newDirectoryStream(Path.of("package"), "{CodeSystem,ValueSet,StructureDefinition}-*.json")) {
      for (var file : files) {
        packaged.addResource(fhir.newJsonParser().parseResource(Files.readString(file)));
      }
    } catch (IOException error) {
      throw new ServletException(error);
    }
    var module = new FhirInstanceValidator(new ValidationSupportChain(
        packaged,
        new DefaultProfileValidationSupport(fhir),
        new SnapshotGeneratingValidationSupport(fhir),
        new CommonCodeSystemsTerminologyService(fhir),
        new InMemoryTerminologyServerValidationSupport(fhir)));
    module.setAnyExtensionsAllowed(false);
    // A Subscription carries its server's own extensions, whose definitions are in no package.
    module.setCustomExtensionDomains("http://hapifhir.io/", "https://medplum.com/", "https://www.medplum.com/");
    validator = fhir.newValidator().registerValidatorModule(module);
  }

  @Override
  protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
    var resource = new String(request.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    var outcome = validator.validateWithResult(resource).toOperationOutcome();
    response.setContentType("application/fhir+json; charset=utf-8");
    fhir.newJsonParser().encodeResourceToWriter(outcome, response.getWriter());
  }
}

import ca.uhn.fhir.context.FhirContext;
import ca.uhn.fhir.context.support.DefaultProfileValidationSupport;
import ca.uhn.fhir.validation.FhirValidator;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.*;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.hl7.fhir.common.hapi.validation.support.*;
import org.hl7.fhir.common.hapi.validation.validator.FhirInstanceValidator;
import org.hl7.fhir.utilities.npm.NpmPackage;

/** Answers a posted resource with what HAPI's validator finds in its very bytes. It calls no other server. */
public class Validator extends HttpServlet {
  private final FhirContext fhir = FhirContext.forR4Cached();
  private final String[] packageFiles;
  private FhirValidator validator;

  Validator(String[] packageFiles) {
    this.packageFiles = packageFiles;
  }

  @Override
  public void init() throws ServletException {
    var packaged = new PrePopulatedValidationSupport(fhir);
    for (var file : packageFiles) {
      try (var stream = new FileInputStream(file)) {
        var contents = NpmPackage.fromPackage(stream);
        for (var name : contents.listResources("CodeSystem", "ValueSet", "StructureDefinition")) {
          packaged.addResource(fhir.newJsonParser().parseResource(contents.loadResource(name)));
        }
      } catch (IOException error) {
        throw new ServletException(error);
      }
    }
    var module = new FhirInstanceValidator(new ValidationSupportChain(
        packaged,
        new DefaultProfileValidationSupport(fhir),
        new CommonCodeSystemsTerminologyService(fhir),
        new InMemoryTerminologyServerValidationSupport(fhir)));
    module.setAnyExtensionsAllowed(false);
    validator = fhir.newValidator().registerValidatorModule(module);
  }

  @Override
  protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
    var resource = new String(request.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    response.setContentType("application/fhir+json; charset=utf-8");
    fhir.newJsonParser().encodeResourceToWriter(validator.validateWithResult(resource).toOperationOutcome(), response.getWriter());
  }
}

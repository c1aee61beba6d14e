package io.pindown.testkit;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.testkit.internal.TestPindown;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives each test a simulated device of its own, and fails a test that leaves a region open.
 *
 * <p>Test methods and their {@code BeforeEach} and {@code AfterEach} methods may take a {@link
 * Device}, a {@link Domain} on it, or the {@link Pindown} that opened it. After the last of them
 * the extension closes every device of that Pindown, and reports where each leaked region was made.
 * All {@code Domain} parameters are one object, unless {@link NamedDomain} tells them apart.
 *
 * {@snippet :
 * @ExtendWith(PindownExtension.class)
 * class ShuffleTest {
 *   @Test
 *   void servesABlock(Domain domain) {}
 * }
 * }
 */
public final class PindownExtension implements ParameterResolver, AfterEachCallback {
  private static final List<Class<?>> TYPES = List.of(Pindown.class, Device.class, Domain.class);

  private final String device;

  /** Creates an extension for the device {@code sim}, as {@code ExtendWith} does. */
  public PindownExtension() {
    this("sim");
  }

  private PindownExtension(String device) {
    this.device = Objects.requireNonNull(device, "device");
  }

  /**
   * Returns an extension for another device, for a field with {@code RegisterExtension}.
   *
   * @param device a name with options if wanted, such as {@code sim:efa?maxRegions=16}
   */
  public static PindownExtension on(String device) {
    return new PindownExtension(device);
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return TYPES.contains(parameter.getParameter().getType());
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    if (context.getTestMethod().isEmpty()) {
      throw new ParameterResolutionException(
          "Each test has its own device, so take it in the test or in a @BeforeEach method, not in "
              + parameter.getDeclaringExecutable());
    }
    TestPindown pindown =
        store(context).getOrComputeIfAbsent(this, _ -> new TestPindown(device), TestPindown.class);
    Class<?> type = parameter.getParameter().getType();
    if (type == Domain.class) {
      return pindown.domain(
          parameter.findAnnotation(NamedDomain.class).map(NamedDomain::value).orElse(""));
    }
    return type == Device.class ? pindown.device() : pindown;
  }

  @Override
  public void afterEach(ExtensionContext context) {
    TestPindown pindown = store(context).remove(this, TestPindown.class);
    List<String> leaks = pindown == null ? List.of() : pindown.end();
    if (!leaks.isEmpty()) {
      throw new AssertionError("The test leaks registered memory.\n" + String.join("\n", leaks));
    }
  }

  private static ExtensionContext.Store store(ExtensionContext context) {
    return context.getStore(Namespace.create(PindownExtension.class));
  }
}

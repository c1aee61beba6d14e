package io.pindown.testkit;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.core.PindownBuilder;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.ReflectionSupport;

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
    Fixture fixture = store(context).getOrComputeIfAbsent(this, _ -> new Fixture(), Fixture.class);
    Class<?> type = parameter.getParameter().getType();
    if (type == Domain.class) {
      String name = parameter.findAnnotation(NamedDomain.class).map(NamedDomain::value).orElse("");
      return fixture.domains.computeIfAbsent(name, _ -> fixture.device(device).newDomain());
    }
    return type == Device.class ? fixture.device(device) : fixture.pindown;
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Fixture fixture = store(context).remove(this, Fixture.class);
    if (fixture != null) {
      fixture.end();
    }
  }

  private static ExtensionContext.Store store(ExtensionContext context) {
    return context.getStore(Namespace.create(PindownExtension.class));
  }

  /** One test's Pindown. It remembers what was opened, since only closing that shows the leaks. */
  private static final class Fixture implements InvocationHandler {
    private final List<String> leaks = new CopyOnWriteArrayList<>();
    private final List<Runnable> closers = new CopyOnWriteArrayList<>();
    private final Pindown real =
        PindownBuilder.create().leakTracking(true).onLeak(leaks::add).build();
    private final Map<String, Device> devices = new ConcurrentHashMap<>();
    final Map<String, Domain> domains = new ConcurrentHashMap<>();
    final Pindown pindown =
        (Pindown)
            Proxy.newProxyInstance(
                Pindown.class.getClassLoader(), new Class<?>[] {Pindown.class}, this);

    Device device(String name) {
      return devices.computeIfAbsent(name, pindown::open);
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
      if (method.getName().equals("equals")) {
        return proxy == arguments[0];
      }
      Object result = ReflectionSupport.invokeMethod(method, real, arguments);
      switch (result) {
        case Device opened -> closers.add(opened::close);
        case Domain adopted -> closers.add(adopted::close);
        default -> {}
      }
      return result;
    }

    void end() {
      closers.forEach(Runnable::run);
      if (!leaks.isEmpty()) {
        throw new AssertionError("The test leaks registered memory.\n" + String.join("\n", leaks));
      }
    }
  }
}

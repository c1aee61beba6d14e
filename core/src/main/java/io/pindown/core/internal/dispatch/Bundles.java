package io.pindown.core.internal.dispatch;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * Finds the OSGi bundles that provide a service. Each bundle has its own class loader, so {@link
 * java.util.ServiceLoader} has to be shown each of them.
 *
 * <p>The framework is called by reflection, which keeps the core free of a dependency on it.
 */
final class Bundles {
  private final Class<?> bundleType;
  private final Class<?> wiringType;
  private final Class<?> wireType;
  private final Class<?> contextType;

  private Bundles(ClassLoader framework) throws ClassNotFoundException {
    bundleType = Class.forName("org.osgi.framework.Bundle", false, framework);
    wiringType = Class.forName("org.osgi.framework.wiring.BundleWiring", false, framework);
    wireType = Class.forName("org.osgi.framework.wiring.BundleWire", false, framework);
    contextType = Class.forName("org.osgi.framework.BundleContext", false, framework);
  }

  /**
   * Returns the class loaders of the installed bundles that have a services file for the type, or
   * none outside OSGi. It resolves those bundles, and tells the name and trouble of each that it
   * cannot.
   */
  static List<ClassLoader> providing(Class<?> service, BiConsumer<String, String> problems) {
    ClassLoader loader = service.getClassLoader();
    if (loader == null) {
      return List.of();
    }
    ClassLoader framework = loader.getClass().getClassLoader();
    try {
      Class<?> reference = Class.forName("org.osgi.framework.BundleReference", false, framework);
      if (!reference.isInstance(loader)) {
        return List.of();
      }
      Bundles bundles = new Bundles(framework);
      Object[] installed = bundles.installedBeside(reference.getMethod("getBundle").invoke(loader));
      return bundles.loadersWith("META-INF/services/" + service.getName(), installed, problems);
    } catch (ClassNotFoundException _) {
      return List.of();
    } catch (ReflectiveOperationException e) {
      problems.accept("(bundles)", "the OSGi framework threw " + e.getCause());
      return List.of();
    }
  }

  /**
   * Only a started bundle has a context. The system bundle is one, and provides {@code osgi.ee}.
   */
  private Object[] installedBeside(Object bundle) throws ReflectiveOperationException {
    Object wiring = bundleType.getMethod("adapt", Class.class).invoke(bundle, wiringType);
    if (wiring == null
        || !(wiringType.getMethod("getRequiredWires", String.class).invoke(wiring, "osgi.ee")
            instanceof List<?> wires)
        || wires.isEmpty()) {
      return new Object[0];
    }
    Object systemWiring = wireType.getMethod("getProviderWiring").invoke(wires.getFirst());
    Object system = wiringType.getMethod("getBundle").invoke(systemWiring);
    Object context = bundleType.getMethod("getBundleContext").invoke(system);
    return (Object[]) contextType.getMethod("getBundles").invoke(context);
  }

  private List<ClassLoader> loadersWith(
      String file, Object[] bundles, BiConsumer<String, String> problems)
      throws ReflectiveOperationException {
    List<ClassLoader> loaders = new ArrayList<>();
    for (Object bundle : bundles) {
      if (bundleType.getMethod("getEntry", String.class).invoke(bundle, file) == null) {
        continue;
      }
      // Asking for a resource resolves a bundle that is only installed.
      bundleType.getMethod("getResource", String.class).invoke(bundle, file);
      Object wiring = bundleType.getMethod("adapt", Class.class).invoke(bundle, wiringType);
      if (wiring != null
          && wiringType.getMethod("getClassLoader").invoke(wiring) instanceof ClassLoader loader) {
        loaders.add(loader);
      } else {
        problems.accept(
            String.valueOf(bundleType.getMethod("getSymbolicName").invoke(bundle)),
            "its bundle does not resolve; start the bundle to learn what it lacks");
      }
    }
    return loaders;
  }
}

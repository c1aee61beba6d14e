package io.pindown.core.internal.dispatch;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Finds the OSGi bundles that may hold drivers. Each bundle has its own class loader, so {@link
 * java.util.ServiceLoader} has to be shown each of them.
 *
 * <p>The framework is called by reflection, which keeps the core free of a dependency on it.
 */
final class Bundles {
  private Bundles() {}

  /**
   * Returns the class loaders of the resolved bundles that import from the bundle of a type, or
   * none if the type is not in a bundle. A bundle that is wired to another copy of the type is left
   * out.
   */
  static List<ClassLoader> loadersWiredTo(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    if (loader == null) {
      return List.of();
    }
    ClassLoader framework = loader.getClass().getClassLoader();
    try {
      Class<?> reference = Class.forName("org.osgi.framework.BundleReference", false, framework);
      return reference.isInstance(loader)
          ? importersOf(reference.getMethod("getBundle").invoke(loader), framework)
          : List.of();
    } catch (ClassNotFoundException _) {
      return List.of();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The OSGi framework did not list the bundles that use Pindown", e);
    }
  }

  private static List<ClassLoader> importersOf(Object bundle, ClassLoader framework)
      throws ReflectiveOperationException {
    Class<?> bundleType = Class.forName("org.osgi.framework.Bundle", false, framework);
    Class<?> wiringType = Class.forName("org.osgi.framework.wiring.BundleWiring", false, framework);
    Class<?> wireType = Class.forName("org.osgi.framework.wiring.BundleWire", false, framework);
    Object wiring = bundleType.getMethod("adapt", Class.class).invoke(bundle, wiringType);
    // A null namespace gives the wires of both Import-Package and Require-Bundle.
    if (wiring == null
        || !(wiringType.getMethod("getProvidedWires", String.class).invoke(wiring, (Object) null)
            instanceof List<?> wires)) {
      return List.of();
    }
    Set<ClassLoader> loaders = new LinkedHashSet<>();
    for (Object wire : wires) {
      Object importer = wireType.getMethod("getRequirerWiring").invoke(wire);
      // A bundle that was updated or uninstalled keeps its old wiring until the next refresh.
      if (importer != null
          && (boolean) wiringType.getMethod("isCurrent").invoke(importer)
          && wiringType.getMethod("getClassLoader").invoke(importer) instanceof ClassLoader own) {
        loaders.add(own);
      }
    }
    return List.copyOf(loaders);
  }
}

package io.pindown.core.internal.dispatch;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashSet;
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
   * none if the type is not in a bundle. Indirect importers count: a driver that only extends
   * another bundle's class need not import the SPI itself.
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
    Method providedWires = wiringType.getMethod("getProvidedWires", String.class);
    List<Object> wirings = new ArrayList<>();
    wirings.add(bundleType.getMethod("adapt", Class.class).invoke(bundle, wiringType));
    Set<Object> seen = new HashSet<>(wirings);
    List<ClassLoader> loaders = new ArrayList<>();
    for (int next = 0; next < wirings.size(); next++) {
      // A null namespace gives the wires of both Import-Package and Require-Bundle.
      Object wires = providedWires.invoke(wirings.get(next), (Object) null);
      for (Object wire : wires == null ? List.of() : (List<?>) wires) {
        Object importer = wireType.getMethod("getRequirerWiring").invoke(wire);
        // A bundle that was updated or uninstalled keeps its old wiring until the next refresh.
        if (importer != null
            && seen.add(importer)
            && (boolean) wiringType.getMethod("isCurrent").invoke(importer)
            && wiringType.getMethod("getClassLoader").invoke(importer) instanceof ClassLoader own) {
          wirings.add(importer);
          loaders.add(own);
        }
      }
    }
    return loaders;
  }
}

package io.pindown.osgi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.eclipse.osgi.launch.EquinoxFactory;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleException;
import org.osgi.framework.Constants;
import org.osgi.framework.launch.Framework;

/** A running framework whose bundles cannot see the class path of the tests. */
final class Equinox {
  private static final String MANIFEST = "META-INF/MANIFEST.MF";

  private final ClassLoader contextLoader = Thread.currentThread().getContextClassLoader();
  private final Framework framework;

  Equinox(Path storage) throws BundleException {
    framework =
        new EquinoxFactory()
            .newFramework(
                Map.of(
                    Constants.FRAMEWORK_STORAGE,
                    storage.toString(),
                    "osgi.contextClassLoaderParent",
                    "boot",
                    // Guice needs this, and its jar is not a bundle.
                    Constants.FRAMEWORK_SYSTEMPACKAGES_EXTRA,
                    "org.aopalliance.intercept"));
    framework.start();
  }

  /** Installs the bundles on the class path whose symbolic names pass the test. */
  List<Bundle> installFromClassPath(Predicate<String> wanted) throws IOException, BundleException {
    List<Bundle> bundles = new ArrayList<>();
    for (URL manifest : Collections.list(ClassLoader.getSystemResources(MANIFEST))) {
      try (InputStream in = manifest.openStream()) {
        String name = new Manifest(in).getMainAttributes().getValue(Constants.BUNDLE_SYMBOLICNAME);
        if (name != null && wanted.test(name)) {
          // A jar, or a folder of classes if Maven was stopped before it packaged them.
          String location = manifest.toString().replaceAll("^jar:|(!/)?" + MANIFEST + "$", "");
          String path = Path.of(URI.create(location)).toString();
          bundles.add(framework.getBundleContext().installBundle("reference:file:" + path));
        }
      }
    }
    return bundles;
  }

  /** Installs a bundle of one class and some text files, named after the class's package. */
  Bundle install(Class<?> type, String imports, Map<String, String> files)
      throws IOException, BundleException {
    Manifest manifest = new Manifest();
    Attributes headers = manifest.getMainAttributes();
    headers.put(Attributes.Name.MANIFEST_VERSION, "1.0");
    headers.putValue(Constants.BUNDLE_MANIFESTVERSION, "2");
    headers.putValue(Constants.BUNDLE_SYMBOLICNAME, type.getPackageName());
    headers.putValue(Constants.IMPORT_PACKAGE, imports);
    String classFile = type.getName().replace('.', '/') + ".class";
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (JarOutputStream jar = new JarOutputStream(bytes, manifest);
        InputStream code = ClassLoader.getSystemResourceAsStream(classFile)) {
      jar.putNextEntry(new JarEntry(classFile));
      code.transferTo(jar);
      for (Map.Entry<String, String> file : files.entrySet()) {
        jar.putNextEntry(new JarEntry(file.getKey()));
        jar.write(file.getValue().getBytes(UTF_8));
      }
    }
    return framework
        .getBundleContext()
        .installBundle(type.getPackageName(), new ByteArrayInputStream(bytes.toByteArray()));
  }

  void stop() throws BundleException, InterruptedException {
    framework.stop();
    framework.waitForStop(0);
    Thread.currentThread().setContextClassLoader(contextLoader);
  }
}

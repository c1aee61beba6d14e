package io.pindown.osgi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.osgi.application.Application;
import io.pindown.osgi.vendor.AcmeDriver;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleException;
import org.osgi.framework.FrameworkUtil;

/** The jars as Maven built them, as bundles in Equinox. */
class EquinoxTest {
  private static final String SERVICES = "META-INF/services/io.pindown.spi.Driver";

  private Equinox equinox;
  private Bundle application;

  @BeforeEach
  void start(@TempDir Path storage) throws Exception {
    equinox = new Equinox(storage);
    application = equinox.install(Application.class, "io.pindown", Map.of());
  }

  @AfterEach
  void stop() throws Exception {
    equinox.stop();
  }

  @Test
  void anApplicationFindsEveryDriverAndMovesBytesThoughOnlyItWasStarted() throws Exception {
    installPindown();
    installVendor(AcmeDriver.class.getName());
    application.start();

    List<String> expected = driversOfTheClassPath();
    expected.add("acme");
    assertThat(drivers()).containsExactlyInAnyOrderElementsOf(expected);
    for (String device : List.of("sim", "sim:efa", "sim:mt23108", "acme0")) {
      assertThat(move(device, "over " + device)).isEqualTo("over " + device);
    }
    assertThat(FrameworkUtil.getBundle(application.loadClass(Pindown.class.getName())))
        .extracting(Bundle::getSymbolicName)
        .isEqualTo("io.pindown.api");
  }

  @Test
  void eachLoadSeesTheDriverBundlesOfThatMoment() throws Exception {
    installPindown();
    application.start();
    assertThat(drivers()).doesNotContain("acme");

    Bundle vendor = installVendor(AcmeDriver.class.getName());
    assertThat(drivers()).contains("acme");

    vendor.uninstall();
    assertThat(drivers()).containsExactlyInAnyOrderElementsOf(driversOfTheClassPath());
  }

  @Test
  void aBrokenDriverBundleIsListedWithItsProblemAndHarmsNoOther() throws Exception {
    installPindown();
    installVendor("com.example.Missing").start();

    assertThat(drivers()).anyMatch(driver -> driver.contains("com.example.Missing"));
    assertThat(move("sim", "hello")).isEqualTo("hello");
  }

  @Test
  void aDriverBundleThatDoesNotResolveIsListedWithItsProblem() throws Exception {
    installPindown();
    equinox.install(AcmeDriver.class, "com.example.absent", Map.of(SERVICES, "any"));

    assertThat(drivers()).anyMatch(driver -> driver.matches("io.pindown.osgi.vendor: .*resolve.*"));
  }

  @Test
  void withoutTheCoreLoadSaysSoAndWorksOnceItIsInstalled() throws Exception {
    equinox.installFromClassPath("io.pindown.api"::equals);
    application.start();
    assertThatThrownBy(this::drivers).cause().hasMessageContaining("only its API is present");

    installPindown();
    assertThat(move("sim", "hello")).isEqualTo("hello");
  }

  @Test
  void everyLibraryStartsBesideItsDependencies() throws Exception {
    equinox.installFromClassPath(name -> name.matches("(io\\.netty|com\\.google|jakarta)\\..*"));
    List<Bundle> libraries = installPindown();

    for (Bundle library : libraries) {
      library.start();
    }
    assertThat(libraries)
        .extracting(Bundle::getSymbolicName)
        .contains("io.pindown.guice", "io.pindown.netty", "io.pindown.testkit");
  }

  private List<Bundle> installPindown() throws IOException, BundleException {
    return equinox.installFromClassPath(name -> name.startsWith("io.pindown."));
  }

  private Bundle installVendor(String driverClass) throws IOException, BundleException {
    return equinox.install(AcmeDriver.class, "io.pindown.spi", Map.of(SERVICES, driverClass));
  }

  private static List<String> driversOfTheClassPath() {
    return new ArrayList<>(Pindown.load().drivers().stream().map(DriverInfo::name).toList());
  }

  private List<String> drivers() throws ReflectiveOperationException {
    List<?> names = (List<?>) applicationClass().getMethod("drivers").invoke(null);
    return names.stream().map(String::valueOf).toList();
  }

  private Object move(String device, String text) throws ReflectiveOperationException {
    return applicationClass()
        .getMethod("move", String.class, String.class)
        .invoke(null, device, text);
  }

  private Class<?> applicationClass() throws ClassNotFoundException {
    return application.loadClass(Application.class.getName());
  }
}

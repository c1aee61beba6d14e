package io.pindown.core;

import static io.pindown.core.OnRecordingDriver.refused;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Claim;
import io.pindown.spi.Claim.Rank;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DispatchTest {
  private static RecordingDriver claiming(String name, String device, Rank rank) {
    return new RecordingDriver(name, new Claim(device, "a device", rank));
  }

  private static Pindown of(Driver... drivers) {
    PindownBuilder builder = PindownBuilder.empty().onLeak(_ -> {});
    for (Driver driver : drivers) {
      builder.driver(driver);
    }
    return builder.build();
  }

  @Test
  void theHighestRankWinsUnlessTheUserNamesADriver() {
    Pindown pindown =
        of(
            claiming("any", "hca0", Rank.GENERIC),
            claiming("zeta", "hca0", Rank.FAMILY),
            claiming("toy", "a-toy", Rank.SIMULATED));

    assertThat(pindown.devices())
        .extracting(DeviceInfo::name, DeviceInfo::driver)
        .containsExactly(tuple("hca0", "zeta"), tuple("a-toy", "toy"));
    assertThat(pindown.open().driver()).isEqualTo("zeta");
    assertThat(pindown.open(" HCA0 ?driver=any").driver()).isEqualTo("any");
    assertThat(refused(Reason.NOT_FOUND, () -> pindown.open("hca0?driver=toy")))
        .contains("zeta, any");
    assertThat(refused(Reason.NOT_FOUND, () -> pindown.open("hca0?driver=x")))
        .contains("any, toy, zeta");
  }

  @Test
  void openWithNoNameNeverTakesASimulatorAndSaysWhyThereIsNoHardware() {
    Pindown pindown = of(claiming("toy", "toy", Rank.SIMULATED), new RecordingDriver("real"));

    assertThat(refused(Reason.NOT_FOUND, pindown::open))
        .contains("Devices: toy", "real, because the cable is out");
  }

  @Test
  void anUnknownDeviceOrOptionListsTheValidOnesAndLeavesNothingOpen() {
    RecordingDriver driver = new RecordingDriver();
    Pindown pindown = of(driver);

    assertThat(refused(Reason.NOT_FOUND, () -> pindown.open("fake1"))).contains("Devices: fake0");
    assertThat(refused(Reason.INVALID_ARGUMENT, () -> pindown.open("fake0?fork=often")))
        .contains("auto, always, legacy, off");
    assertThat(refused(Reason.INVALID_ARGUMENT, () -> pindown.open("fake0?trubo=1")))
        .contains("'trubo'", "driver, fork, turbo");
    assertThat(driver.events).containsExactly("close device");
  }

  @Test
  void brokenDuplicateAndOutdatedDriversAreReportedAndTheOthersWork() {
    Driver outdated =
        new RecordingDriver("outdated") {
          @Override
          public int spiVersion() {
            return 99;
          }
        };
    Driver throwing =
        new RecordingDriver("throwing") {
          @Override
          public Discovery discover(DriverContext context) {
            throw new UnsatisfiedLinkError("libgone.so");
          }
        };
    Pindown pindown =
        of(
            new RecordingDriver(),
            new RecordingDriver(),
            outdated,
            throwing,
            new RecordingDriver("Bad Name"));

    assertThat(pindown.open().name()).isEqualTo("fake0");
    assertThat(pindown.drivers().stream().flatMap(driver -> driver.problem().stream()))
        .satisfiesExactly(
            problem -> assertThat(problem).contains("libgone.so"),
            problem -> assertThat(problem).contains("duplicate"),
            problem -> assertThat(problem).contains("SPI version 99"),
            problem -> assertThat(problem).contains("'Bad Name'"));
  }

  @Test
  void damagedPluginsAreReportedByName(@TempDir Path folder) throws IOException {
    Files.writeString(folder.resolve("cut.jar"), "not a jar");
    try (JarOutputStream jar =
        new JarOutputStream(Files.newOutputStream(folder.resolve("hollow.jar")))) {
      jar.putNextEntry(new JarEntry("META-INF/services/" + Driver.class.getName()));
      jar.write("com.example.Gone\n".getBytes(StandardCharsets.UTF_8));
    }
    Pindown pindown = PindownBuilder.empty().driver(new RecordingDriver()).plugins(folder).build();

    assertThat(pindown.drivers())
        .extracting(DriverInfo::isLoaded)
        .containsExactly(true, false, false);
    assertThat(pindown.drivers().toString()).contains("cut.jar", "com.example.Gone");
    refused(
        Reason.NOT_FOUND, () -> PindownBuilder.empty().plugins(folder.resolve("absent")).build());
  }

  @Test
  void twoVersionsOfAPluginAndAFolderWithNoJarAreReported(@TempDir Path folder) throws IOException {
    assertThat(PindownBuilder.empty().plugins(folder).build().drivers())
        .singleElement()
        .satisfies(empty -> assertThat(empty.problem().orElseThrow()).contains("no jar"));

    for (String name : List.of("acme-1.0.jar", "acme-1.1.jar", "acme-1.1-sources.jar")) {
      try (JarOutputStream jar = new JarOutputStream(Files.newOutputStream(folder.resolve(name)))) {
        jar.putNextEntry(new JarEntry("META-INF/services/" + Driver.class.getName()));
        jar.write("# ours\r\n com.acme.Acme # the driver\r\n".getBytes(StandardCharsets.UTF_8));
        jar.putNextEntry(
            new JarEntry("com/acme/Acme" + (name.contains("sources") ? ".java" : ".class")));
        jar.write(driverClass("com.acme.Acme"));
      }
    }
    assertThat(PindownBuilder.empty().plugins(folder).build().drivers())
        .filteredOn(driver -> driver.problem().orElseThrow().contains("duplicate"))
        .singleElement()
        .asString()
        .contains("acme-1.1.jar", "com.acme.Acme", "acme-1.0.jar");
  }

  /** Returns a class file that implements Driver, and has only its constructor. */
  private static byte[] driverClass(String name) {
    return ClassFile.of()
        .build(
            ClassDesc.of(name),
            type ->
                type.withFlags(ClassFile.ACC_PUBLIC)
                    .withInterfaceSymbols(ClassDesc.of(Driver.class.getName()))
                    .withMethodBody(
                        INIT_NAME,
                        MTD_void,
                        ClassFile.ACC_PUBLIC,
                        code ->
                            code.aload(0).invokespecial(CD_Object, INIT_NAME, MTD_void).return_()));
  }

  @Test
  void aSimulatedDeviceOpensWithoutAskingHardwareDrivers() {
    RecordingDriver hardware =
        new RecordingDriver("real") {
          @Override
          public Discovery discover(DriverContext context) {
            throw new AssertionError("loaded a native library");
          }
        };
    try (Device device = of(hardware, claiming("toy", "toy:big", Rank.SIMULATED)).open("toy:big")) {
      assertThat(device.name()).isEqualTo("toy:big");
    }
  }

  @Test
  void anAdoptedDomainGoesToTheBestDriverAndClosesItsBorrowedDevice() {
    RecordingDriver family = claiming("zeta", "hca0", Rank.FAMILY);
    Pindown pindown = of(claiming("any", "hca0", Rank.GENERIC), family);
    try (Arena arena = Arena.ofConfined()) {
      try (Domain domain =
          pindown.adopt(
              MemorySegment.ofAddress(64), DomainOptions.defaults().withMaxPinnedBytes(1 << 17))) {
        domain.register(arena.allocate(8), Access.LOCAL_READ);
        assertThat(family.live).hasSize(1);
        refused(
            Reason.BUDGET_LIMIT, () -> domain.register(arena.allocate(1 << 17), Access.LOCAL_READ));
      }
      assertThat(family.events).containsExactly("close domain with 0 keys", "close device");
    }
    refused(Reason.INVALID_ARGUMENT, () -> pindown.adopt(MemorySegment.NULL));
  }
}

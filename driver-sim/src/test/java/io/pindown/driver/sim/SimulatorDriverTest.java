package io.pindown.driver.sim;

import static io.pindown.driver.sim.Rig.fill;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.ArgumentMatchers.anyLong;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Extent;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.Rig.Buffer;
import io.pindown.spi.Claim;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work.Opcode;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.spi.model.Model;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class SimulatorDriverTest {
  private final SimulatorDriver driver = new SimulatorDriver();
  private final ScriptedMemory memory = ScriptedMemory.modernKernel();

  @Test
  void offersEveryWorkingModel() {
    Driver broken = mock();
    when(broken.model(any())).thenThrow(new NoClassDefFoundError());
    List<Driver> drivers = List.of(broken, modelled(mock()), driver);
    assertThat(driver.discover(() -> drivers).claims())
        .map(Claim::device)
        .containsExactly("sim", "sim:acme");
  }

  @Test
  void bytesGoWhereTheAdapterSaysAndNowhereElse() {
    EmulatedAdapter adapter = mock();
    when(adapter.map(anyInt(), any(), any()))
        .thenReturn(new EmulatedAdapter.Keys(1, 2), new EmulatedAdapter.Keys(3, 4));
    long[] remote = {0x30_0000};
    when(adapter.translate(anyInt(), anyLong(), any(), anyLong(), anyLong()))
        .thenAnswer(call ->
            new Extent(call.getArgument(2) == Use.REMOTE_READ ? remote[0] : 0x50_0000, 4096));
    List<Driver> drivers = List.of(modelled(adapter));
    try (Rig rig =
        new Rig(driver.open("sim:acme", DeviceOptions.parse(memory.option()), () -> drivers))) {
      List<Extent> two = List.of(new Extent(0x10_0000, 4096), new Extent(0x30_0000, 4096));
      Buffer source = rig.register(memory.allocate(rig.arena, two), Rig.ALL);
      Buffer target =
          rig.register(memory.allocate(rig.arena, List.of(new Extent(0x50_0000, 4096))), Rig.ALL);
      byte[] pages = fill(source.segment(), 1);
      Rig.post(rig.a, Opcode.READ, target, source).succeeds();
      assertThat(Rig.bytes(target.segment())).isEqualTo(Arrays.copyOfRange(pages, 4096, 8192));
      remote[0] = 0x70_0000;
      Rig.post(rig.a, Opcode.READ, target, source).fails(Reason.DEVICE_ERROR);
    }
  }

  @Test
  void optionsShapeTheCapabilities() {
    String options =
        "pageSizes=4K, 2M&access=REMOTE_READ+local-write&maxRegionLength=1M&onDemandPaging&endpoints=no";
    try (DriverDevice device = Rig.open(driver, options)) {
      Capabilities limits = device.capabilities();
      assertThat(limits.pageSizeMask()).isEqualTo(0x20_1000);
      assertThat(limits.access()).isEqualTo(Access.REMOTE_READ.and(Access.LOCAL_WRITE));
      assertThat(limits.maxRegionLength()).isEqualTo(1 << 20);
      assertThat(limits.onDemandPaging()).isTrue();
      assertThatThrownBy(() -> device.newDomain().newQueue(new QueueRequest(0, 1, () -> {})))
          .hasMessageContaining("no endpoints");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "pageSizes=3K, powers of two",
    "access=write, remote-write",
    "pinning=mlock, 'kernel, none'",
    "memory=7, ScriptedMemory.option()",
    "maxRegions=0, from 1"
  })
  void aBadOptionSaysWhatIsValid(String option, String hint) {
    assertThatThrownBy(() -> Rig.open(driver, option)).hasMessageContaining(hint);
  }

  @ParameterizedTest
  @EnumSource(names = {"PIN", "MAP", "PUBLISH"})
  void aFailedStepLeavesNoPinAndNoKey(Faults.Step failing) {
    boolean[] armed = {true};
    Faults faults =
        step -> {
          if (step == failing && armed[0]) {
            throw new IllegalStateException("injected");
          }
        };
    try (Rig rig = new Rig(driver.withMemory(memory).withFaults(faults), "maxRegions=1")) {
      assertThatThrownBy(() -> rig.allocate(10_000)).hasMessage("injected");
      assertThat(memory.pinnedPages()).isZero();
      armed[0] = false;
      rig.allocate(1);
      assertThatThrownBy(() -> rig.allocate(10_000)).hasMessageContaining("no free key");
      assertThat(memory.pinnedPages()).isOne();
    }
  }

  @Test
  void faultOptionsStrikeOnceAtTheCallThatTheyName() {
    try (Rig rig = new Rig("failRegister=2&failDeregister=3&corruptTransfer=2&failTransfer=3")) {
      Buffer source = rig.allocate(8);
      assertThatThrownBy(() -> rig.allocate(8)).hasMessageContaining("failRegister=2");
      assertThat(rig.fetch(source)).containsOnly(0);
      assertThat(rig.fetch(source)).startsWith(1, 0);
      Rig.post(rig.a, Opcode.WRITE, source, source).fails(Reason.DEVICE_ERROR);
      assertThatThrownBy(source.keys()::deregister).hasMessageContaining("failDeregister=3");
      source.keys().deregister();
    }
  }

  private static Driver modelled(EmulatedAdapter adapter) {
    Model model = mock();
    when(model.capabilities()).thenReturn(Capabilities.builder().build());
    when(model.newAdapter()).thenReturn(adapter);
    Driver acme = mock();
    when(acme.name()).thenReturn("acme");
    when(acme.model(any())).thenReturn(Optional.of(model));
    return acme;
  }
}

package io.pindown.it.examples;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Handshake;
import io.pindown.Pindown;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.examples.nvme.Nvme;
import io.pindown.examples.nvme.NvmeHost;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.KernelObjects;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** The NVMe-oF example against Linux's own target. */
@Tag("guest")
@ParameterizedClass
@CsvSource({"rxe0, 192.0.2.1", "siw0, 192.0.2.2", "fabric:tcp, 192.0.2.2"})
class NvmeTest {
  private static final int LENGTH = 16 << 20;
  private static final Duration WAIT = Duration.ofSeconds(60);
  private static final SplittableRandom RANDOM = new SplittableRandom(1);

  private final String device;
  private final NvmeTarget target;

  @TempDir Path folder;

  NvmeTest(String device, String host) throws IOException {
    this.device = device;
    target = new NvmeTarget(InetAddress.ofLiteral(host));
  }

  @AfterEach
  void removeTarget() throws IOException {
    target.goAway();
  }

  private Path seeded(String name) throws IOException {
    byte[] bytes = new byte[LENGTH];
    RANDOM.nextBytes(bytes);
    return Files.write(folder.resolve(name), bytes);
  }

  /** Bypasses the disk's page cache, as the target does. */
  private static void dd(Path from, Path to, String direct) {
    Command.run(List.of("dd", "if=" + from, "of=" + to, "bs=1M", "count=16", direct)).succeeded();
  }

  private Command example(String... arguments) {
    StringWriter output = new StringWriter();
    PrintWriter out = new PrintWriter(output, true);
    String line =
        "--device=%s --host=%s --port=%d %s"
            .formatted(
                device,
                target.address.getHostString(),
                target.address.getPort(),
                String.join(" ", arguments));
    int code = new Nvme().commandLine().setOut(out).setErr(out).execute(line.split(" "));
    return new Command(code, output.toString());
  }

  @Test
  void theDiskHoldsWhatWasWrittenAndWhatDdPutThereIsRead() throws IOException {
    Path ours = seeded("ours");
    assertThat(example(NvmeTarget.NAME, "--write=" + ours).succeeded())
        .contains("namespace 1 of Linux", "Wrote 16777216 bytes");
    dd(NvmeTarget.DISK, folder.resolve("disk"), "iflag=direct");
    assertThat(Files.mismatch(ours, folder.resolve("disk"))).isEqualTo(-1);

    Path theirs = seeded("theirs");
    dd(theirs, NvmeTarget.DISK, "oflag=direct");
    example(NvmeTarget.NAME, "--read=" + folder.resolve("copy"), "--bytes=" + LENGTH).succeeded();
    assertThat(Files.mismatch(theirs, folder.resolve("copy"))).isEqualTo(-1);

    assertThat(example("nqn.other").output()).contains("refused Connect", "nqn.other");
    assertThat(example(NvmeTarget.NAME, "--namespace=2").output()).contains("namespace 2");
  }

  /** One Connect command by hand, which asks the target to answer by a send with invalidate. */
  @Test
  void aSendWithInvalidateEndsTheKeyAsFarAsTheDevicePromises() {
    try (Device opened = Pindown.load().open(device);
        Arena arena = Arena.ofShared()) {
      Domain domain = opened.newDomain();
      byte[] greeting = {0, 0, 0, 0, 32, 0, 31, 0, -1, -1};
      Endpoint admin =
          domain.connect(
              target.address,
              WAIT,
              ConnectOptions.defaults()
                  .withHandshake(Handshake.RDMA_CM)
                  .withGreeting(Arrays.copyOf(greeting, 32)));
      Region names = domain.register(arena.allocate(1024), Access.REMOTE_READ);
      names.segment().asSlice(16, 2).fill((byte) -1);
      names.segment().setString(256, NvmeTarget.NAME);
      names.segment().setString(512, "nqn.2026-01.io.pindown:host");
      RemoteRegion key = names.remote();
      Region command = domain.register(arena.allocate(64), Access.LOCAL_WRITE);
      ByteBuffer bytes = command.segment().asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
      bytes.putShort(0, (short) 0x407f).putInt(4, 1).putLong(24, key.address()).putInt(32, 1024);
      bytes.putInt(35, (int) key.key()).put(39, (byte) 0x4f).putInt(44, 31);
      Transfer answer = admin.receive(domain.register(arena.allocate(16), Access.LOCAL_WRITE));
      admin.send(command);

      boolean reported = !admin.peer().orElseThrow().lacks().contains(Promise.SEND_WITH_INVALIDATE);
      assertThat(reported).isEqualTo(device.equals("fabric:tcp"));
      if (device.equals("rxe0")) {
        assertThatThrownBy(() -> answer.await(WAIT)).hasMessageContaining("a send with invalidate");
        return;
      }
      answer.await(WAIT);
      assertThat(answer.invalidatedKey())
          .isEqualTo(reported ? OptionalLong.of(key.key()) : OptionalLong.empty());
      assertThatThrownBy(() -> reader(domain).read(key.slice(256, 64), command).await(WAIT))
          .hasMessageContaining("key");
      if (reported) {
        reader(domain).read(names.remote().slice(256, 64), command).await(WAIT);
        assertThat(command.segment().getString(0)).isEqualTo(NvmeTarget.NAME);
      }
    }
  }

  private static Endpoint reader(Domain domain) {
    Endpoint near = domain.newEndpoint();
    Endpoint far = domain.newEndpoint();
    near.connect(far.address());
    far.connect(near.address());
    return near;
  }

  @Test
  void aTargetThatGoesAwayInMidTransferGivesAClearErrorAndNothingLeaks() throws Exception {
    example(NvmeTarget.NAME).succeeded();
    KernelObjects before = KernelObjects.now();
    try (Device opened = Pindown.load().open(device);
        FileChannel copy = FileChannel.open(folder.resolve("copy"), CREATE, WRITE)) {
      Domain domain = opened.newDomain();
      FutureTask<?> removal =
          new FutureTask<>(() -> {
            while (copy.size() == 0) {
              Thread.sleep(1);
            }
            target.goAway();
            return null;
          });
      try (NvmeHost host = new NvmeHost(domain, 1, WAIT)) {
        host.connect(target.address, NvmeTarget.NAME);
        Thread.ofPlatform().daemon().start(removal);
        assertThatThrownBy(
                () -> {
                  for (int pass = 0; pass < 100; pass++) {
                    host.read(0, LENGTH, copy);
                  }
                })
            .hasMessageFindingMatch("The target went away with [1-9]\\d* commands unanswered");
      }
      removal.get();
      assertThat(domain.stats().registrations()).isZero();
      assertThat(domain.stats().registeredBytes()).isZero();
    }
    assertThat(KernelObjects.now()).isEqualTo(before);
  }
}

package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.examples.AdoptDomain;
import io.pindown.examples.blocks.BlockClient;
import io.pindown.examples.blocks.Blocks;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.RunningProcess;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The examples that need real keys. */
@Tag("guest")
class ExamplesOnSoftRoceTest {
  private static final int FILES = 200;
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  @Test
  void aClientFetchesFromAnotherProcessAndHearsOfItsDeath(
      @TempDir Path from, @TempDir Path to, @TempDir Path cut) throws IOException {
    fill(from);
    try (RunningProcess server =
            new RunningProcess(
                ChildJvm.of(
                    Blocks.class, "serve", from.toString(), "--device", "rxe0", "--port", "0"));
        Device device = Pindown.load().open("rxe0");
        Domain domain = device.newDomain()) {
      String port = server.await("Serving " + FILES + " files .* 127.0.0.1 port (\\d+)");
      InetSocketAddress address =
          new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(port));

      List<String> log = new ArrayList<>();
      BlockClient.fetch(domain, address, to, TIMEOUT, log::add);
      assertThat(log.getLast()).contains("Fetched " + FILES + " files");
      assertThat(countCopies(from, to)).isEqualTo(FILES);

      AtomicLong killedAt = new AtomicLong();
      assertThatIOException()
          .isThrownBy(() ->
              BlockClient.fetch(
                  domain,
                  address,
                  cut,
                  TIMEOUT,
                  line -> {
                    if (line.endsWith(" block-050")) {
                      server.kill();
                      killedAt.set(System.nanoTime());
                    }
                  }))
          .withMessageContaining("The server stopped answering");
      // The margin is for writing what had arrived before, under emulation.
      assertThat(Duration.ofNanos(System.nanoTime() - killedAt.get()))
          .isLessThan(TIMEOUT.plusSeconds(5));
      assertThat(countCopies(from, cut)).isBetween(51, FILES - 1);
      assertThat(domain.stats().registrations()).isZero();
    }
  }

  @Test
  void theAdoptionExampleGetsAKeyAndGivesTheDomainBack() throws Throwable {
    PrintStream console = System.out;
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
    try {
      AdoptDomain.main(new String[0]);
    } finally {
      System.setOut(console);
    }
    assertThat(output.toString(StandardCharsets.UTF_8))
        .containsPattern("On rxe0: .*length = 8192, .lkey = 0x[1-9a-f]");
  }

  /** Writes files of mixed sizes, the first empty and the last of 64 MiB. */
  private static void fill(Path folder) throws IOException {
    SplittableRandom random = new SplittableRandom(7);
    byte[] noise = new byte[1 << 20];
    random.nextBytes(noise);
    for (int i = 0; i < FILES; i++) {
      int length =
          i == 0 ? 0 : i == FILES - 1 ? 64 << 20 : 1 + random.nextInt(1 << random.nextInt(20));
      ByteBuffer bytes = ByteBuffer.allocate(length);
      while (bytes.hasRemaining()) {
        int count = Math.min(bytes.remaining(), noise.length / 2);
        bytes.put(noise, random.nextInt(noise.length - count), count);
      }
      Files.write(folder.resolve("block-%03d".formatted(i)), bytes.array());
    }
  }

  /** Counts a folder's files, each of which must equal its original. */
  private static int countCopies(Path originals, Path folder) throws IOException {
    try (Stream<Path> listing = Files.list(folder)) {
      List<Path> files = listing.toList();
      for (Path file : files) {
        assertThat(Files.mismatch(file, originals.resolve(file.getFileName())))
            .as("%s", file)
            .isEqualTo(-1);
      }
      return files.size();
    }
  }
}

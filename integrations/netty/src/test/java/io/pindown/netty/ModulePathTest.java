package io.pindown.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.Command;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModulePathTest {
  private static final String MAIN =
      """
      package app;

      import io.netty.buffer.ByteBuf;
      import io.pindown.*;
      import io.pindown.netty.RegisteredByteBufAllocator;

      public class Main {
        public static void main(String[] args) {
          try (Device device = Pindown.load().open("sim");
              Domain domain = device.newDomain();
              RegionPool pool = domain.newPool(Access.REMOTE_WRITE);
              Endpoint a = domain.newEndpoint();
              Endpoint b = domain.newEndpoint()) {
            a.connect(b.address());
            b.connect(a.address());
            var allocator = new RegisteredByteBufAllocator(pool);
            ByteBuf buffer = allocator.buffer().writeInt(42).writeInt(0);
            a.write(allocator.regionOf(buffer, 0, 4), allocator.regionOf(buffer, 4, 4).remote())
                .await(java.time.Duration.ofSeconds(30));
            System.out.println(allocator.getClass().getModule() + " " + buffer.getInt(4));
            buffer.release();
          }
        }
      }
      """;

  @Test
  void aModuleThatRequiresOnlyTheAllocatorCanUseIt(@TempDir Path folder) throws IOException {
    Files.writeString(
        folder.resolve("module-info.java"), "module app { requires io.pindown.netty; }");
    Path main =
        Files.writeString(Files.createDirectory(folder.resolve("app")).resolve("Main.java"), MAIN);
    String modules =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .filter(entry ->
                entry.matches(".*(classes|(pindown|netty)-[^/]*jar)")
                    && !entry.matches(".*(test-classes|test-support.*|testsuite.*|pkitesting.*)"))
            .collect(Collectors.joining(File.pathSeparator));

    String output =
        Command.run(
                List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:TieredStopAtLevel=1",
                    "--enable-native-access=io.pindown.ffi,io.netty.common",
                    "--add-modules=io.pindown.netty",
                    "--module-path=" + modules,
                    main.toString()))
            .succeeded();

    assertThat(output.strip()).isEqualTo("module io.pindown.netty 42");
  }
}

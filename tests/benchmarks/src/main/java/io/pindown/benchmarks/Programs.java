package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Builds and runs the peers. */
@SuppressWarnings("restricted")
final class Programs {
  /** The folder of the benchmarks, two levels above their classes. */
  static final Path MODULE =
      Path.of(URI.create(Main.class.getProtectionDomain().getCodeSource().getLocation().toString()))
          .resolve("../..")
          .normalize();

  private Programs() {}

  /** Compiles a file of {@code src/main/c} with {@code gcc -O2}, and returns the product. */
  static String compile(String source, String... flags) throws IOException {
    Path product = folder("peers").resolve(source.replace(".c", ""));
    Path file = MODULE.resolve("src/main/c", source);
    output("gcc", "-O2", "-Wall", "-pthread", "-o", product, file, List.of(flags));
    return product.toString();
  }

  /** Compiles a stand-in for libibverbs with one device, which has these settings turned on. */
  static String fakeVerbs(String source, String device, String... settings) throws IOException {
    String sysfs = device + "/class/infiniband/" + device;
    Path fake = folder(sysfs + "/fake");
    for (String setting : settings) {
      Files.writeString(fake.resolve(setting), "1");
    }
    // It passes for a ConnectX, whose provider is known never to block.
    output("ln", "-sfn", "mlx5_core", folder(sysfs + "/device").resolve("driver"));
    String root = "-DSYSFS_ROOT=\"" + folder(device) + "\"";
    return compile(source, "-shared", "-fPIC", "-Wl,-soname,libibverbs.so.1", root);
  }

  /** Loads a library. The dynamic linker then finds it under its own name, before any other. */
  static SymbolLookup load(String library) {
    return SymbolLookup.libraryLookup(Path.of(library), Arena.global());
  }

  static MethodHandle function(String library, String name, FunctionDescriptor type) {
    return Linker.nativeLinker().downcallHandle(load(library).findOrThrow(name), type);
  }

  /** Runs a suite that is a script in the folder {@code suites}, and returns its results. */
  static String script(String name, boolean quick) throws IOException {
    return output(MODULE.resolve("suites", name), quick ? "--quick" : List.of());
  }

  /** Starts a command. A list among its words stands for its elements. */
  static Process start(Object... words) throws IOException {
    return new ProcessBuilder(flat(words).toList()).redirectError(Redirect.INHERIT).start();
  }

  /** Runs a command that must succeed, and returns its standard output. */
  static String output(Object... words) throws IOException {
    Process process = start(words);
    String output = process.inputReader(UTF_8).readAllAsString();
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(flat(words).toList() + " failed:\n" + output);
    }
    return output;
  }

  static Path jdk(String tool) {
    return Path.of(System.getProperty("java.home"), "bin", tool);
  }

  static Path folder(String name) throws IOException {
    return Files.createDirectories(MODULE.resolve("target", name));
  }

  private static Stream<String> flat(Object... words) {
    return Stream.of(words)
        .flatMap(
            word -> word instanceof List<?> list ? flat(list.toArray()) : Stream.of("" + word));
  }
}

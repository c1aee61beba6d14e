package io.pindown.examples;

import io.pindown.PindownException;
import io.pindown.examples.arrow.ArrowExample;
import io.pindown.examples.kv.KeyValue;
import io.pindown.examples.nvme.Nvme;
import io.pindown.examples.store.BlockStore;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs an example for {@code bin/example}, and reports mistakes for the short ones. */
public final class Launcher {
  private interface Example {
    void main(String[] args) throws Throwable;
  }

  void main(String[] args) throws Throwable {
    String[] rest = Arrays.copyOfRange(args, 1, args.length);
    switch (args[0]) {
      case "arrow" -> new ArrowExample().main(rest);
      case "kv" -> new KeyValue().main(rest);
      case "store" -> new BlockStore().main(rest);
      case "nvme" -> new Nvme().main(rest);
      case "hello" -> run("hello [serve]", new Hello()::main, rest);
      case "quick-start" -> run("quick-start [DEVICE]", new QuickStart()::main, rest);
      case "choose-driver" -> run("choose-driver [DEVICE]", new ChooseDriver()::main, rest);
      case "work-queue" -> run("work-queue [DEVICE]", new WithWorkQueue()::main, rest);
      case "guice" -> run("guice [DEVICE]", new WithGuice()::main, rest);
      case "netty" -> run("netty [DEVICE]", new WithNetty()::main, rest);
      case "adopt" -> run("adopt", _ -> new AdoptDomain().main(), rest);
      default -> throw new IllegalArgumentException("There is no example " + args[0]);
    }
  }

  private static void run(String usage, Example example, String[] args) throws Throwable {
    String[] words = usage.split(" ", -1);
    if (args.length >= words.length || (args.length > 0 && args[0].startsWith("-"))) {
      boolean help = List.of(args).contains("--help") || List.of(args).contains("-h");
      (help ? System.out : System.err).println("Usage: bin/example " + usage);
      System.exit(help ? 0 : 2);
    }
    try {
      example.main(args);
    } catch (RuntimeException e) {
      Throwable cause = ourCause(e);
      if (cause == null) {
        throw e;
      }
      System.err.println(words[0] + ": " + cause.getMessage());
      System.exit(1);
    }
  }

  /** Finds Pindown's exception, which Guice and Arrow wrap in theirs. */
  static @Nullable Throwable ourCause(@Nullable Throwable thrown) {
    return thrown == null || thrown instanceof PindownException
        ? thrown
        : ourCause(thrown.getCause());
  }
}

package io.pindown.examples;

import io.pindown.PindownException;
import io.pindown.examples.arrow.ArrowExample;
import io.pindown.examples.kv.KeyValue;
import io.pindown.examples.nvme.Nvme;
import io.pindown.examples.store.BlockStore;
import java.util.Arrays;
import java.util.List;

/** Runs an example for {@code bin/example}, and reports mistakes for the short ones. */
public final class Launcher {
  private Launcher() {}

  public static void main(String[] args) throws Throwable {
    String name = args[0];
    String[] rest = Arrays.copyOfRange(args, 1, args.length);
    switch (name) {
      case "arrow" -> ArrowExample.main(rest);
      case "kv" -> KeyValue.main(rest);
      case "store" -> BlockStore.main(rest);
      case "nvme" -> Nvme.main(rest);
      default -> System.exit(runShort(name, rest));
    }
  }

  private static int runShort(String name, String[] args) throws Throwable {
    String argument =
        switch (name) {
          case "adopt" -> "";
          case "hello" -> " [serve]";
          default -> " [DEVICE]";
        };
    String usage = "Usage: bin/example " + name + argument;
    List<String> given = List.of(args);
    if (given.contains("--help") || given.contains("-h")) {
      System.out.println(usage);
      return 0;
    }
    if (args.length > (argument.isEmpty() ? 0 : 1)
        || (args.length > 0 && args[0].startsWith("-"))) {
      System.err.println(usage);
      return 2;
    }
    try {
      switch (name) {
        case "hello" -> Hello.main(args);
        case "quick-start" -> QuickStart.main(args);
        case "choose-driver" -> ChooseDriver.main(args);
        case "work-queue" -> WithWorkQueue.main(args);
        case "guice" -> WithGuice.main(args);
        case "netty" -> WithNetty.main(args);
        case "adopt" -> AdoptDomain.main(args);
        default -> throw new IllegalArgumentException("There is no example " + name);
      }
      return 0;
    } catch (RuntimeException e) {
      // Guice wraps what a provider throws.
      for (Throwable cause = e; cause != null; cause = cause.getCause()) {
        if (cause instanceof PindownException) {
          System.err.println(name + ": " + cause.getMessage());
          return 1;
        }
      }
      throw e;
    }
  }
}

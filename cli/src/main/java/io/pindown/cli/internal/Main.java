package io.pindown.cli.internal;

import com.google.inject.Guice;
import com.google.inject.Injector;
import com.google.inject.Module;
import io.pindown.Access;
import io.pindown.Handshake;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.RootCommand;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.cli.internal.conform.ConformCommand;
import io.pindown.cli.internal.devices.DevicesCommand;
import io.pindown.cli.internal.doctor.DoctorCommand;
import io.pindown.cli.internal.memory.Allocation.PageKind;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.ping.PingCommand;
import io.pindown.cli.internal.plan.PlanCommand;
import io.pindown.cli.internal.verify.VerifyCommand;
import io.pindown.core.internal.name.Durations;
import io.pindown.spi.Sizes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine;
import picocli.CommandLine.Help;
import picocli.CommandLine.HelpCommand;

/** Wires the command and runs it. */
public final class Main {
  private Main() {}

  /** Runs the command and exits with its code. */
  public static void main(String[] arguments) {
    System.getProperties().putIfAbsent("java.util.logging.SimpleFormatter.format", "%4$s: %5$s%n");
    System.exit(run(Terminal.system(), _ -> {}, arguments));
  }

  /** Runs the command with more Guice bindings, and returns its exit code. */
  public static int run(Terminal terminal, Module extra, String... arguments) {
    // Generating classes only slows a short run down, and Guice's way to do it draws a JVM warning.
    System.setProperty("guice_bytecode_gen_option", "DISABLED");
    RootCommand root = new RootCommand(terminal);
    // Taken from the raw arguments, since a script wants JSON also when they do not parse.
    Failures failures = new Failures(terminal, List.of(arguments).contains("--json"));
    CommandLine command =
        commands(root, Guice.createInjector(root, extra))
            .setOut(terminal.out())
            .setErr(terminal.err())
            .setColorScheme(Help.defaultColorScheme(Help.Ansi.valueOf(terminal.hasColour())))
            .setParameterExceptionHandler((e, _) -> failures.usage(e))
            .setExecutionExceptionHandler((e, _, _) -> failures.thrown(e));
    try {
      return failures.finish(command.execute(Arguments.tidy(command, arguments)));
    } catch (Error e) {
      // Uncaught, it would end the JVM with exit code 1, which means that a check failed.
      return failures.finish(failures.thrown(e));
    }
  }

  private static CommandLine commands(RootCommand root, Injector injector) {
    CommandLine command = new CommandLine(root);
    String version = Main.class.getPackage().getImplementationVersion();
    command.getCommandSpec().version("pindown " + (version == null ? "(not packaged)" : version));
    return command
        .addSubcommand(injector.getInstance(DevicesCommand.class))
        .addSubcommand(injector.getInstance(VerifyCommand.class))
        .addSubcommand(injector.getInstance(PingCommand.class))
        .addSubcommand(injector.getInstance(PlanCommand.class))
        .addSubcommand(injector.getInstance(DoctorCommand.class))
        .addSubcommand(injector.getInstance(ConformCommand.class))
        .addSubcommand(new HelpCommand())
        .setExpandAtFiles(false)
        .registerConverter(Long.class, Sizes::parse)
        .registerConverter(long.class, Sizes::parse)
        .registerConverter(Duration.class, Main::seconds)
        .registerConverter(Access.class, Access::parse)
        .registerConverter(PageKind.class, text -> choice(PageKind.values(), text))
        .registerConverter(Handshake.class, text -> choice(Handshake.values(), text))
        .registerConverter(Path.class, UserFiles::path);
  }

  /** Reads a duration, whose unit is seconds unless it has another. */
  private static Duration seconds(String text) {
    Duration time = Durations.parse(text.matches("[\\d.\\s]+") ? text + "s" : text);
    if (time.isZero() || time.compareTo(Duration.ofDays(1)) > 0) {
      throw Failures.mistake("'%s' is not a time from 1 ms to a day.", text);
    }
    return time;
  }

  private static <E extends Enum<E>> E choice(E[] constants, String text) {
    List<String> names = Arrays.stream(constants).map(Words::of).toList();
    int index = names.indexOf(text.strip().toLowerCase(Locale.ROOT).replace('_', '-'));
    if (index < 0) {
      throw Failures.mistake("'%s' is none of %s.", text, String.join(", ", names));
    }
    return constants[index];
  }
}

package io.pindown.cli.internal;

import com.google.inject.Binder;
import com.google.inject.Guice;
import com.google.inject.Injector;
import com.google.inject.Module;
import com.google.inject.Provider;
import io.pindown.Access;
import io.pindown.Handshake;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.ExitCode;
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
import io.pindown.guice.PindownModule;
import io.pindown.spi.Sizes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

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
    Injector injector =
        Guice.createInjector(
            PindownModule.withoutDevice(), extra, binder -> bind(binder, terminal));
    // Taken from the raw arguments, since a script wants JSON also when they do not parse.
    Failures failures = new Failures(terminal, List.of(arguments).contains("--json"));
    CommandLine command =
        commands(factory(injector))
            .setOut(terminal.out())
            .setErr(terminal.err())
            .setColorScheme(
                CommandLine.Help.defaultColorScheme(terminal.hasColour() ? Ansi.ON : Ansi.OFF))
            .setExpandAtFiles(false)
            .registerConverter(Long.class, converter(Sizes::parse))
            .registerConverter(long.class, converter(Sizes::parse))
            .registerConverter(Duration.class, converter(Main::seconds))
            .registerConverter(Access.class, converter(Access::parse))
            .registerConverter(PageKind.class, text -> choice(PageKind.values(), text))
            .registerConverter(Handshake.class, text -> choice(Handshake.values(), text))
            .registerConverter(Path.class, converter(UserFiles::path))
            .setParameterExceptionHandler((e, _) -> failures.usage(e))
            .setExecutionExceptionHandler((e, _, _) -> failures.thrown(e));
    int code;
    try {
      code = command.execute(Arguments.tidy(command, arguments));
    } catch (Error e) {
      // Uncaught, it would end the JVM with exit code 1, which means that a check failed.
      code = failures.thrown(e);
    }
    // A pipe fails only when its reader has left, as head does, and that is no error.
    boolean piped = Boolean.getBoolean("pindown.cli.stdoutIsPipe");
    if (!terminal.finish() && !piped && code == ExitCode.SUCCESS) {
      terminal.error("Cannot write all of the output.");
      return ExitCode.CANNOT;
    }
    return code;
  }

  private static CommandLine commands(CommandLine.IFactory factory) {
    return new CommandLine(RootCommand.class, factory)
        .addSubcommand(DevicesCommand.class)
        .addSubcommand(VerifyCommand.class)
        .addSubcommand(PingCommand.class)
        .addSubcommand(PlanCommand.class)
        .addSubcommand(DoctorCommand.class)
        .addSubcommand(ConformCommand.class);
  }

  private static void bind(Binder binder, Terminal terminal) {
    binder.bind(Terminal.class).toInstance(terminal);
    Provider<RootCommand> root = binder.getProvider(RootCommand.class);
    PindownModule.builder(binder).toProvider(() -> root.get().newBuilder());
  }

  private static CommandLine.IFactory factory(Injector injector) {
    return new CommandLine.IFactory() {
      @Override
      public <K> K create(Class<K> type) throws Exception {
        return type.getPackageName().startsWith(Main.class.getPackageName())
            ? injector.getInstance(type)
            : CommandLine.defaultFactory().create(type);
      }
    };
  }

  /** Reads a duration, whose unit is seconds unless it has another. */
  private static Duration seconds(String text) {
    Duration time = Durations.parse(text.matches("[\\d.\\s]+") ? text + "s" : text);
    if (time.isZero() || time.compareTo(Duration.ofDays(1)) > 0) {
      throw Failures.mistake("'" + text + "' is not a time from 1 ms to a day.");
    }
    return time;
  }

  private static <E extends Enum<E>> E choice(E[] constants, String text) {
    List<String> names = Arrays.stream(constants).map(Words::of).toList();
    int index = names.indexOf(text.strip().toLowerCase(Locale.ROOT).replace('_', '-'));
    if (index < 0) {
      throw new TypeConversionException(
          "'" + text + "' is none of " + String.join(", ", names) + ".");
    }
    return constants[index];
  }

  private static <T> ITypeConverter<T> converter(Function<String, T> parser) {
    return text -> {
      try {
        return parser.apply(text);
      } catch (PindownException e) {
        throw new TypeConversionException(e.getMessage());
      }
    };
  }
}

package io.pindown.cli.internal;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;

/** Rewrites common ways of typing a command line that picocli would refuse or misread. */
final class Arguments {
  private static final Pattern UNIT = Pattern.compile("(?i)[KMGTPE]I?B?|B|BYTES?");

  private Arguments() {}

  /**
   * Takes {@code help plan} for {@code plan --help}, a repeated flag for one, and {@code --size 64
   * MiB} for {@code --size '64 MiB'}.
   */
  static String[] tidy(CommandLine command, String[] arguments) {
    List<String> given = new ArrayList<>(List.of(arguments));
    if (!given.isEmpty() && given.getFirst().equals("help")) {
      given.removeFirst();
      given.add("--help");
    }
    Map<String, OptionSpec> options = new HashMap<>(command.getCommandSpec().optionsMap());
    command
        .getSubcommands()
        .values()
        .forEach(each -> options.putAll(each.getCommandSpec().optionsMap()));
    Set<String> flags = new HashSet<>();
    List<String> tidy = new ArrayList<>();
    for (String argument : given) {
      OptionSpec option = options.get(argument);
      if (UNIT.matcher(argument).matches() && endsWithNumber(tidy, options)) {
        tidy.add(tidy.removeLast() + " " + argument);
      } else if (option == null || option.arity().max() > 0 || flags.add(option.longestName())) {
        tidy.add(argument);
      }
    }
    return tidy.toArray(String[]::new);
  }

  /** Returns whether the last argument is the value of an option that takes a number. */
  private static boolean endsWithNumber(List<String> arguments, Map<String, OptionSpec> options) {
    if (arguments.size() < 2) {
      return false;
    }
    String last = arguments.getLast();
    int equals = last.indexOf('=');
    OptionSpec option =
        options.get(equals < 0 ? arguments.get(arguments.size() - 2) : last.substring(0, equals));
    return option != null
        && (option.type() == long.class
            || option.type() == Long.class
            || option.longestName().equals("--sizes"));
  }
}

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

  /** Takes a repeated flag for one, and {@code --size 64 MiB} for {@code --size '64 MiB'}. */
  static String[] tidy(CommandLine command, String[] arguments) {
    Map<String, OptionSpec> options = new HashMap<>();
    for (CommandLine each : command.getSubcommands().values()) {
      options.putAll(each.getCommandSpec().optionsMap());
    }
    Set<String> flags = new HashSet<>();
    List<String> tidy = new ArrayList<>();
    boolean afterSize = false;
    for (String argument : arguments) {
      OptionSpec option = options.get(argument.split("=", 2)[0]);
      if (afterSize && UNIT.matcher(argument).matches()) {
        tidy.add(tidy.removeLast() + " " + argument);
      } else if (option == null || option.arity().max() > 0 || flags.add(option.longestName())) {
        tidy.add(argument);
      }
      afterSize = option == null ? afterSize : option.paramLabel().matches("SIZE.*|ADDRESS");
    }
    return tidy.toArray(String[]::new);
  }
}

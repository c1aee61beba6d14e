package io.pindown.ffi.internal.verbs.device;

import io.pindown.Port;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A port as the API shows it. */
record VerbsPort(
    int number,
    State state,
    LinkLayer linkLayer,
    OptionalLong bitsPerSecond,
    int mtu,
    List<String> addresses)
    implements Port {
  /** Sysfs writes a rate as "2.5 Gb/sec (1X SDR)". */
  private static final Pattern RATE = Pattern.compile("(\\d+(\\.\\d+)?) Gb/sec.*");

  static Port of(PortAttributes port, Iterable<Gid> gids, Optional<String> rate) {
    List<String> addresses = new ArrayList<>();
    if (port.linkLayer() == LinkLayer.INFINIBAND && port.lid() != 0) {
      addresses.add("LID " + port.lid());
    }
    gids.forEach(gid -> addresses.add(gid.address().getHostAddress()));
    Matcher gigabits = RATE.matcher(rate.orElse(""));
    return new VerbsPort(
        port.number(),
        port.state(),
        port.linkLayer(),
        // A port without a link still shows some rate.
        port.state() != State.DOWN && gigabits.matches()
            ? OptionalLong.of(Math.round(Double.parseDouble(gigabits.group(1)) * 1e9))
            : OptionalLong.empty(),
        port.mtuBytes(),
        addresses.stream().distinct().toList());
  }
}

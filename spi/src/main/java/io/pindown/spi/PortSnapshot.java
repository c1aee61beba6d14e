package io.pindown.spi;

import io.pindown.Port;
import java.util.List;
import java.util.OptionalLong;

/** A {@link Port} for a driver to return. */
public record PortSnapshot(
    int number,
    State state,
    LinkLayer linkLayer,
    OptionalLong bitsPerSecond,
    int mtu,
    List<String> addresses)
    implements Port {}

import org.jspecify.annotations.NullMarked;

/** The driver for {@code fabric:tcp}: iWARP on the JDK's own sockets, with no adapter. */
@NullMarked
module io.pindown.driver.tcp {
  requires io.pindown.ffi;
  requires static org.jspecify;
}

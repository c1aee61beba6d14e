import org.jspecify.annotations.NullMarked;

/** The driver for {@code fabric:tcp}: iWARP on the JDK's own sockets, with no adapter. */
@NullMarked
module io.pindown.driver.tcp {
  requires transitive io.pindown.spi;
  requires io.pindown.ffi;
  requires static org.jspecify;

  exports io.pindown.driver.tcp.internal.rdmap to
      io.pindown.driver.efa;

  provides io.pindown.spi.Driver with
      io.pindown.driver.tcp.internal.TcpDriver;
}

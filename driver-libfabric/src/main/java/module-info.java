import org.jspecify.annotations.NullMarked;

/** The driver for libfabric: {@code fabric:tcp}, which needs no adapter, and {@code fabric:efa}. */
@NullMarked
module io.pindown.driver.libfabric {
  requires io.pindown.ffi;
  requires static org.jspecify;

  provides io.pindown.spi.Driver with
      io.pindown.driver.libfabric.internal.FabricDriver;
}

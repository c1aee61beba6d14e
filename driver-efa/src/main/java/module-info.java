import org.jspecify.annotations.NullMarked;

/** Amazon Elastic Fabric Adapter. */
@NullMarked
module io.pindown.driver.efa {
  requires io.pindown.driver.tcp;
  requires io.pindown.ffi;
  requires io.pindown.spi;
  requires static org.jspecify;

  provides io.pindown.spi.Driver with
      io.pindown.driver.efa.internal.EfaDriver;
}

/** The ${driverName} driver for Pindown. */
module ${package} {
  requires io.pindown.ffi;
  requires io.pindown.spi;

  provides io.pindown.spi.Driver with
      ${package}.${classPrefix}Driver;
}

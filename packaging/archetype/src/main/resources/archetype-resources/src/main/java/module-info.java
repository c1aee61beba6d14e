/** The ${driverName} driver for Pindown. */
module ${package} {
#if ($dataPath != "true")
  requires io.pindown.ffi;
#end
  requires io.pindown.spi;

  provides io.pindown.spi.Driver with
      ${package}.${classPrefix}Driver;
}

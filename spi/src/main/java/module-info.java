import org.jspecify.annotations.NullMarked;

/** What a driver implements. Start at {@link io.pindown.spi.Driver}. */
@NullMarked
module io.pindown.spi {
  requires transitive io.pindown;
  requires static org.jspecify;

  exports io.pindown.spi;
  exports io.pindown.spi.connect;
  exports io.pindown.spi.model;
}

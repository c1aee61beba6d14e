import org.jspecify.annotations.NullMarked;

/** A Micrometer binder over Pindown's MXBeans. */
@NullMarked
module io.pindown.micrometer {
  requires transitive micrometer.core;
  requires java.management;
  requires static org.jspecify;

  exports io.pindown.micrometer;
}

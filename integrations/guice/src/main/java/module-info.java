import org.jspecify.annotations.NullMarked;

/** A Guice module for applications. Start at {@link io.pindown.guice.PindownModule}. */
@NullMarked
module io.pindown.guice {
  requires transitive com.google.guice;
  requires transitive io.pindown.core;
  requires transitive io.pindown.spi;
  requires transitive jakarta.inject;
  // Guice is an automatic module, so nothing else has these resolved for it.
  requires com.google.common;
  requires org.objectweb.asm;
  requires static org.jspecify;

  exports io.pindown.guice;

  opens io.pindown.guice to
      com.google.guice;
}

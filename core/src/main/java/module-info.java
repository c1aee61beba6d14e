import org.jspecify.annotations.NullMarked;

/** Finds drivers and dispatches to them; owns lifetimes, the fork guard, the cache and the pool. */
@NullMarked
module io.pindown.core {
  requires transitive io.pindown.spi;
  requires io.pindown.ffi;
  requires java.management;
  requires jdk.jfr;
  requires static org.jspecify;

  exports io.pindown.core;
  exports io.pindown.core.management;
  exports io.pindown.core.internal.name to
      io.pindown.guice,
      io.pindown.testkit,
      io.pindown.cli;

  uses io.pindown.spi.Driver;

  provides io.pindown.Pindown with
      io.pindown.core.internal.dispatch.InstalledPindown;
}

import org.jspecify.annotations.NullMarked;

/** Pindown's native access: the only module that needs {@code --enable-native-access}. */
@NullMarked
module io.pindown.ffi {
  requires transitive io.pindown.spi;
  requires static org.jspecify;

  exports io.pindown.ffi.verbs;
  exports io.pindown.ffi.internal.efa to
      io.pindown.driver.efa;
  exports io.pindown.ffi.internal.verbs to
      io.pindown.cli;
  exports io.pindown.ffi.internal.verbs.device to
      io.pindown.driver.efa;
  exports io.pindown.ffi.internal.socket to
      io.pindown.core,
      io.pindown.driver.tcp;
  exports io.pindown.ffi.internal.os to
      io.pindown.core,
      io.pindown.driver.sim,
      io.pindown.driver.tcp,
      io.pindown.testkit,
      io.pindown.cli;
}

package io.pindown.it.memory;

import io.pindown.Capabilities.Pinning;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Tests of real pins, which run on the simulator's io_uring and on Soft-RoCE. */
abstract class RealKernel {
  static final String SIMULATOR = "sim";
  static final String SOFT_ROCE = "rxe0";

  final String device;
  final Arena arena = Arena.ofShared();

  /** The device with its default options. */
  Loopback loop;

  RealKernel(String device) {
    this.device = device;
  }

  /** Opens a device, and goes on only if its pins are the kernel's. */
  static Loopback open(String device, String... options) {
    Facilities.requireLinux();
    Loopback opened = new Loopback(device, options);
    if (opened.device.capabilities().pinning() != Pinning.KERNEL) {
      opened.close();
      Facilities.require(false, "io_uring, for real pins");
    }
    return opened;
  }

  @BeforeEach
  void openDevice() {
    loop = open(device);
  }

  @AfterEach
  void closeDevice() {
    arena.close();
    if (loop != null) {
      loop.close();
    }
  }
}

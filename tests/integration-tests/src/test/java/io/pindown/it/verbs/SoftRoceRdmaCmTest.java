package io.pindown.it.verbs;

import org.junit.jupiter.api.Tag;

/** The kernel's rdma_cm on RoCE. */
@Tag("guest")
class SoftRoceRdmaCmTest extends RdmaCmContract {
  @Override
  String device() {
    return "rxe0";
  }

  @Override
  String host() {
    return "192.0.2.1";
  }

  @Override
  boolean isIwarp() {
    return false;
  }
}

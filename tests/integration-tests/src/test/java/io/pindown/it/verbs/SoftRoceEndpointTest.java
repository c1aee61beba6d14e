package io.pindown.it.verbs;

import org.junit.jupiter.api.Tag;

@Tag("guest")
class SoftRoceEndpointTest extends EndpointContract {
  @Override
  String device() {
    return "rxe0";
  }
}

package io.pindown.it.memory;

import org.junit.jupiter.api.Tag;

@Tag("guest")
class SoftRoceStaleCacheTest extends StaleCacheClaims {
  SoftRoceStaleCacheTest() {
    super(SOFT_ROCE);
  }
}

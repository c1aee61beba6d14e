package io.pindown.it.memory;

class IoUringStaleCacheTest extends StaleCacheClaims {
  IoUringStaleCacheTest() {
    super(SIMULATOR);
  }
}

/**
 * What the handshakes of the core and of {@code fabric:tcp} share: sockets, TLS, and the bound on
 * pending peers. Start at {@link io.pindown.ffi.internal.socket.SocketHandshake}. It uses only the
 * JDK, so it works on any system and without native access.
 */
package io.pindown.ffi.internal.socket;

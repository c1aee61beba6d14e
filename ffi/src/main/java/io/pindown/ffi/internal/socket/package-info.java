/**
 * The TCP and TLS of a handshake that runs on a socket, for the core and {@code fabric:tcp}. Start
 * at {@link io.pindown.ffi.internal.socket.SocketConnector}. It uses only the JDK, so it works on
 * any system and without native access.
 */
package io.pindown.ffi.internal.socket;

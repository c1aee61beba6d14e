/**
 * MPA framing (RFC 5044), without markers. A frame is the length of one DDP segment in 16 bits, the
 * segment, zeros up to a multiple of 4, and 4 bytes for a CRC.
 *
 * <p>Long payloads move straight between the socket and the user's memory. With a CRC or with TLS
 * they pass through a staging buffer: a CRC must cover bytes that nobody is changing, and must be
 * checked before any of them is placed.
 */
package io.pindown.driver.tcp.internal.mpa;

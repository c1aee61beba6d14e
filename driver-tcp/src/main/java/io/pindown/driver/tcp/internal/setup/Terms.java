package io.pindown.driver.tcp.internal.setup;

/**
 * What our side asks for in a handshake.
 *
 * @param crc whether frames carry a CRC, which they do if either side asks
 * @param maxReads how many reads may be in flight each way
 */
record Terms(boolean crc, int maxReads) {}

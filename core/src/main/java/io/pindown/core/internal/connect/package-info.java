/**
 * Connecting by TCP address. Two sides exchange their endpoint addresses over a socket, so it works
 * on every driver.
 *
 * <pre>
 * client                          server
 * HELLO: address, greeting   -&gt;   asks its admission, creates its end and connects it
 * connects its end           &lt;-   WELCOME: address, greeting;  or REFUSED: why
 * READY                      -&gt;   hands the connection to the application
 * </pre>
 *
 * <p>The socket then stays open and silent. The side that ends first says GOODBYE or BROKEN, so a
 * socket that closes without either means a crash. {@link io.pindown.core.internal.connect.Frame}
 * has the bytes.
 *
 * <p>Each handshake and each open socket has a virtual thread. The acceptor's monitor guards only
 * its count of pending peers, and no other lock is taken under it.
 */
package io.pindown.core.internal.connect;

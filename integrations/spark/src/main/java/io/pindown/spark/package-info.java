/**
 * Spark's shuffle over RDMA. {@link io.pindown.spark.PindownShuffleManager} is the only public
 * type, and applications name it in a setting instead of calling it.
 *
 * <p>The <em>owner</em> of a block is the executor that has its map file, and the <em>reader</em>
 * is the one that fetches it. A fetch goes like this:
 *
 * <ol>
 *   <li>Spark's own reader calls {@code TaskClient.fetchBlocks}, which starts a {@code Fetch}.
 *   <li>{@code Peers} asks the driver's {@code Directory} for the owner's control port, once, and
 *       exchanges endpoint addresses there. The {@code ControlChannel} is Spark's transport, with
 *       the application's authentication and encryption.
 *   <li>The owner's {@code BlockServer} answers a request for blocks with a checksum and a list of
 *       <em>pieces</em>, each a remote region. They stay readable under a <em>lease</em>. {@code
 *       BlockLocator} fills them from the map files.
 *   <li>If the answer covered only the first blocks, the reader asks for the rest at once. Then it
 *       reads the pieces into {@code TaskBuffers}, ends the lease, and checks the bytes.
 * </ol>
 *
 * <p>Whatever fails on the way becomes an {@code RdmaFailure}, and the blocks that were not yet
 * delivered go to Spark's client.
 *
 * <p>No wait for memory can form a cycle. The owner waits for a staging buffer only while its lease
 * holds nothing, the reader waits for a transit buffer only while it holds none, and nobody waits
 * for memory that a task has to give back.
 */
package io.pindown.spark;

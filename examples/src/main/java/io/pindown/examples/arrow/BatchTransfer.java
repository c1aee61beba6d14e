package io.pindown.examples.arrow;

import io.pindown.Endpoint;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.arrow.RegisteredBufferAllocator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.ValueVectorUtility;

/**
 * Moves a record batch with no copy. The sender's one message has the schema, the batch's layout
 * and a key for each buffer. The receiver reads each buffer by RDMA, from the sender's vector
 * straight into the memory of its own vector, and then answers with an empty message.
 */
record BatchTransfer(Endpoint peer, RegisteredBufferAllocator allocator, Duration timeout) {
  private static final int LONGEST_MESSAGE = 64 << 10;

  /** Returns once the peer has read the vectors, which must not change until then. */
  void send(VectorSchemaRoot vectors) {
    try (ArrowRecordBatch batch = new VectorUnloader(vectors).getRecordBatch();
        ArrowBuf message = allocator.buffer(LONGEST_MESSAGE)) {
      Region whole = allocator.regionOf(message, 0, LONGEST_MESSAGE);
      ByteBuffer out = whole.segment().asByteBuffer();
      putPart(out, ByteBuffer.wrap(vectors.getSchema().serializeAsMessage()));
      putPart(out, MessageSerializer.serializeMetadata(batch, IpcOption.DEFAULT));
      for (Region buffer : allocator.regionsOf(batch.getBuffers())) {
        out.put(buffer.remote().toBytes());
      }
      Transfer answer = peer.receiveScattered(List.of());
      peer.send(whole.slice(0, out.position())).await(timeout);
      answer.await(timeout);
    }
  }

  /** Returns the peer's vectors, which the caller closes. */
  VectorSchemaRoot receive() throws IOException {
    try (ArrowBuf message = allocator.buffer(LONGEST_MESSAGE)) {
      Region whole = allocator.regionOf(message, 0, LONGEST_MESSAGE);
      int length = (int) peer.receive(whole).await(timeout);
      ByteBuffer in = whole.segment().asByteBuffer().limit(length);
      VectorSchemaRoot vectors =
          VectorSchemaRoot.create(Schema.deserializeMessage(takePart(in)), allocator);
      try {
        load(vectors, Message.getRootAsMessage(takePart(in)), in);
        peer.sendGathered(List.of()).await(timeout);
        return vectors;
      } catch (Throwable e) {
        vectors.close();
        throw e;
      }
    }
  }

  private void load(VectorSchemaRoot vectors, Message layout, ByteBuffer keys) throws IOException {
    // Arrow cuts the body into the batch's buffers and closes it. The bytes need not be there yet.
    ArrowBuf body = allocator.buffer(layout.bodyLength());
    ArrowRecordBatch batch;
    try {
      batch = MessageSerializer.deserializeRecordBatch(layout, body);
    } catch (Throwable e) {
      body.close();
      throw e;
    }
    try (batch) {
      var buffers = allocator.regionsOf(batch.getBuffers());
      var reads = buffers.stream().map(buffer -> peer.read(takeKey(keys), buffer)).toList();
      reads.forEach(read -> read.await(timeout));
      new VectorLoader(vectors).load(batch);
      ValueVectorUtility.validateFull(vectors);
    }
  }

  private static void putPart(ByteBuffer out, ByteBuffer part) {
    out.putInt(part.remaining()).put(part);
  }

  private static ByteBuffer takePart(ByteBuffer in) throws IOException {
    int length = in.remaining() < Integer.BYTES ? -1 : in.getInt();
    if (length < 0 || length > in.remaining()) {
      throw new IOException("The peer sent no record batch. Is it bin/example arrow send?");
    }
    ByteBuffer part = in.slice(in.position(), length);
    in.position(in.position() + length);
    return part;
  }

  private static RemoteRegion takeKey(ByteBuffer in) {
    byte[] bytes = new byte[RemoteRegion.BYTES];
    in.get(bytes);
    return RemoteRegion.fromBytes(bytes);
  }
}

package io.pindown.cli.internal.output;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.Objects;

/**
 * Standard output or error. If its reader quits, as {@code head} does, the rest is dropped without
 * an error.
 */
final class StandardStream extends OutputStream {
  private final OutputStream out;
  private boolean readerLeft;

  StandardStream(FileDescriptor descriptor) {
    out = new FileOutputStream(descriptor);
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    if (readerLeft) {
      return;
    }
    try {
      out.write(bytes, offset, length);
    } catch (IOException e) {
      readerLeft = isBrokenPipe(e);
      if (!readerLeft) {
        throw e;
      }
    }
  }

  /**
   * Java gives no errno, only its text in the user's language. So this writes to a closed pipe of
   * its own, and compares the two texts.
   */
  private static boolean isBrokenPipe(IOException failure) {
    try {
      Pipe pipe = Pipe.open();
      try (Pipe.SinkChannel sink = pipe.sink()) {
        pipe.source().close();
        sink.write(ByteBuffer.allocate(1));
      }
      return false;
    } catch (IOException broken) {
      return Objects.equals(broken.getMessage(), failure.getMessage());
    }
  }
}

package io.pindown.netty;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.RegionPool;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Netty's own heap buffer is the oracle. */
class RegisteredByteBufTest {
  private static final int KINDS = 34;

  @Test
  void behavesAsNettysOwnBufferDoes(@TempDir Path folder) throws IOException {
    try (Device device = Pindown.load().open("sim?pinning=none");
        RegionPool pool = device.newDomain().newPool(Access.LOCAL_WRITE);
        FileChannel file = FileChannel.open(folder.resolve("scratch"), CREATE, READ, WRITE)) {
      ByteBuf ours = new RegisteredByteBufAllocator(pool).buffer(200, 400).writeZero(200);
      ByteBuf theirs = Unpooled.buffer(200, 400).writeZero(200);
      for (int step = 0; step < 10_000; step++) {
        String what = "step " + step + " of kind " + step % KINDS;
        assertThat(outcome(ours, step, file)).as(what).isEqualTo(outcome(theirs, step, file));
        assertThat(ByteBufUtil.hexDump(ours, 0, ours.capacity()))
            .as(what)
            .isEqualTo(ByteBufUtil.hexDump(theirs, 0, theirs.capacity()));
        assertThat(ours.writerIndex()).as(what).isEqualTo(theirs.writerIndex());
      }
      ours.release();
      assertThat(pool.stats().buffers()).isZero();
      assertThat(outcome(ours, 0, file)).isEqualTo("IllegalReferenceCountException");
    }
  }

  private static String outcome(ByteBuf buffer, int step, FileChannel file) throws IOException {
    try {
      Object result = apply(buffer, step % KINDS, new Random(31L * step * step), file);
      return switch (result) {
        case byte[] bytes -> HexFormat.of().formatHex(bytes);
        case ByteBuf other -> ByteBufUtil.hexDump(other);
        default -> result.toString();
      };
    } catch (IndexOutOfBoundsException e) {
      return "out of bounds";
    } catch (RuntimeException e) {
      return e.getClass().getSimpleName();
    }
  }

  private static Object apply(ByteBuf buffer, int kind, Random random, FileChannel file)
      throws IOException {
    int at = random.nextInt(-2, buffer.capacity() + 2);
    long value = random.nextLong();
    byte[] bytes = new byte[random.nextInt(40)];
    random.nextBytes(bytes);
    int length = bytes.length;
    // Netty's own buffers differ from one another on bulk access out of range.
    int inside = random.nextInt(buffer.capacity() - length + 1);
    ByteBuf direct =
        Unpooled.wrappedBuffer(ByteBuffer.allocateDirect(length + 1)).setBytes(1, bytes);
    return switch (kind) {
      case 0 -> buffer.getByte(at);
      case 1 -> buffer.getShort(at) + " " + buffer.getShortLE(at);
      case 2 -> buffer.getMedium(at) + " " + buffer.getMediumLE(at);
      case 3 -> buffer.getUnsignedMedium(at) + " " + buffer.getUnsignedMediumLE(at);
      case 4 -> buffer.getInt(at) + " " + buffer.getIntLE(at);
      case 5 -> buffer.getLong(at) + " " + buffer.getLongLE(at);
      case 6 -> buffer.setByte(at, (int) value);
      case 7 -> buffer.setShort(at, (int) value);
      case 8 -> buffer.setShortLE(at, (int) value);
      case 9 -> buffer.setMedium(at, (int) value);
      case 10 -> buffer.setMediumLE(at, (int) value);
      case 11 -> buffer.setInt(at, (int) value);
      case 12 -> buffer.setIntLE(at, (int) value);
      case 13 -> buffer.setLong(at, value);
      case 14 -> buffer.setLongLE(at, value);
      case 15 -> buffer.setBytes(at, bytes);
      case 16 -> buffer.setBytes(inside, ByteBuffer.wrap(bytes));
      case 17 -> buffer.setBytes(at, direct, 1, length);
      case 18 ->
          buffer.setBytes(
              at,
              Unpooled.wrappedBuffer(direct.slice(1, length), Unpooled.copyInt(7)),
              0,
              length + 2);
      case 19 -> buffer.setBytes(inside, new ByteArrayInputStream(bytes, 0, length / 2), length);
      case 20 -> {
        buffer.getBytes(at, bytes);
        yield bytes;
      }
      case 21 -> {
        buffer.getBytes(at, direct, 1, length);
        yield direct;
      }
      case 22 -> {
        ByteBuffer target = ByteBuffer.wrap(bytes);
        buffer.getBytes(inside, target);
        yield target.position() + Arrays.toString(bytes);
      }
      case 23 -> {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        buffer.getBytes(inside, out, length);
        yield out.toByteArray();
      }
      case 24 ->
          buffer.getBytes(inside, file, 3, length) + " " + buffer.setBytes(0, file, 3, length);
      case 25 ->
          buffer.getBytes(inside, file.position(0), length)
              + " "
              + buffer.setBytes(0, file.position(0), length);
      case 26 -> buffer.setBytes(inside, buffer, Math.max(0, inside - 3), length);
      case 27 -> buffer.readerIndex(Math.min(length, buffer.writerIndex())).discardReadBytes();
      case 28 -> {
        ByteBuf copy = buffer.copy(inside, length);
        byte[] copied = ByteBufUtil.getBytes(copy);
        copy.release();
        yield copied;
      }
      case 29 -> {
        // What lies in new capacity is unspecified.
        int old = buffer.capacity();
        buffer.capacity(random.nextInt(60, 420));
        yield buffer.capacity() > old ? buffer.setZero(old, buffer.capacity() - old) : buffer;
      }
      case 30 -> buffer.writerIndex(inside);
      case 31 -> buffer.setCharSequence(Math.min(inside, 10), "aé€😀" + length, UTF_8);
      case 32 -> buffer.toString(inside, length, UTF_8);
      default -> Unpooled.wrappedBuffer(buffer.nioBuffers(inside, length));
    };
  }
}

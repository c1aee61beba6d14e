package io.pindown.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.RegionPool;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StackOverflowTest {
  private static final Duration WAIT = Duration.ofSeconds(30);

  private static int tries;

  /** It has its own JVM, since a class whose first use overflows the stack is unusable for good. */
  @Test
  void aDomainAndItsPoolWorkAndCloseAfterTheyHaveOverflowedTheStack() {
    // Interpreted, the end of a count takes more stack than its compiled start did.
    List<String> options =
        List.of(
            "--enable-native-access=ALL-UNNAMED",
            "-Xbatch",
            "-XX:CompileCommand=exclude,*AtomicInteger::decrementAndGet");
    Command.run(ChildJvm.of(options, StackOverflowTest.class)).succeeded();
  }

  public static void main(String[] arguments) throws InterruptedException {
    Domain domain = new RecordingDriver().open().newDomain();
    MemorySegment memory = Arena.ofAuto().allocate(64);
    RegionPool pool = domain.newPool(Access.LOCAL_WRITE);
    for (Runnable use :
        List.<Runnable>of(
            () -> domain.register(memory, Access.LOCAL_READ).close(),
            () -> pool.allocate(64).close(),
            () -> pool.allocate(2 << 20).close())) {
      // The stack that each call takes changes as the JIT compiles it.
      for (int round = 0; round < 3; round++) {
        IntStream.range(0, 300).forEach(_ -> use.run());
        tries = 200;
        assertEnds(() -> dive(use));
      }
      use.run();
    }
    assertEnds(domain.device()::close);
  }

  private static void assertEnds(Runnable action) throws InterruptedException {
    assertThat(Thread.ofPlatform().daemon().stackSize(256 << 10).start(action).join(WAIT)).isTrue();
  }

  /** Runs the action with ever more stack left, starting from none. */
  @SuppressWarnings("InfiniteRecursion")
  private static void dive(Runnable action) {
    try {
      dive(action);
    } catch (StackOverflowError _) {
      // This is the deepest frame, or the action overflowed one frame deeper.
    }
    if (tries-- > 0) {
      action.run();
    }
  }
}

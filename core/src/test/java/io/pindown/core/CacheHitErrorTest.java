package io.pindown.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.pindown.Access;
import io.pindown.RegionCache;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import org.junit.jupiter.api.Test;

class CacheHitErrorTest extends OnRecordingDriver {
  /** The JDK allocates while it calls a method handle for about the 128th time. */
  @Test
  void aHitWhoseHandleCannotBeCalledGivesItsHoldUp() throws ReflectiveOperationException {
    RegionCache cache = domain.newCache();
    MemorySegment memory = arena.allocate(PAGE);
    cache.acquire(memory, Access.LOCAL_READ).close();
    Field finish = cache.getClass().getDeclaredField("finish");
    finish.setAccessible(true);
    var type = ((MethodHandle) finish.get(cache)).type();
    MethodHandle failing =
        MethodHandles.throwException(type.returnType(), Error.class).bindTo(new OutOfMemoryError());
    finish.set(cache, MethodHandles.dropArguments(failing, 0, type.parameterList()));

    assertThatExceptionOfType(OutOfMemoryError.class)
        .isThrownBy(() -> cache.acquire(memory, Access.LOCAL_READ));
    cache.flush();

    assertThat(driver.live).isEmpty();
  }
}

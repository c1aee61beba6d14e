package io.pindown.ffi.internal.verbs;

import static java.lang.foreign.MemoryLayout.PathElement.groupElement;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.ffi.internal.efa.SrdRequests;
import io.pindown.ffi.internal.generated.efa.ibv_qp_ex;
import io.pindown.ffi.internal.generated.verbs.verbs_context;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.VerbsLibrary;
import io.pindown.ffi.internal.verbs.device.DeviceLimits;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.GroupLayout;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.StructLayout;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Has gcc confirm every size, offset and constant that the filters name, on both architectures. */
class LayoutTest {
  private static final Path FILTERS = Path.of("src/main/jextract").toAbsolutePath();
  private static final List<String> LIBRARIES = List.of("libc", "uring", "verbs", "rdmacm", "efa");
  private static final String GENERATED = "io.pindown.ffi.internal.generated.";

  /** A mutex is larger on aarch64. What follows one is never used as generated. */
  private static final Set<String> WITH_MUTEX = Set.of("ibv_context", "ibv_qp", "verbs_context");

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"amd64, x86_64-linux-gnu-gcc", "aarch64, aarch64-linux-gnu-gcc"})
  void generatedLayoutsAndConstantsAreThoseOfC(String arch, String compiler) throws Exception {
    List<String> claims = claims(arch, compiler);
    assertThat(claims).hasSizeGreaterThan(500);
    compile(compiler, claims).succeeded();
  }

  @Test
  void theGeneratedOffsetBehindAMutexWouldBeWrongOnAarch64() throws Exception {
    String compiler = "aarch64-linux-gnu-gcc";
    assertThat(compile(compiler, claims("amd64", compiler)).output())
        .contains("static assertion failed", "offsetof(struct ibv_context, abi_compat)");
  }

  private static List<String> claims(String arch, String compiler) throws Exception {
    Facilities.requireProgram(compiler);
    Facilities.require(Files.exists(Path.of("/usr/include/infiniband/verbs.h")), "libibverbs-dev");
    Facilities.require(VerbsLibrary.unavailable().isEmpty(), "libibverbs");
    List<String> claims = new ArrayList<>();
    for (String library : LIBRARIES) {
      for (String line : Files.readAllLines(FILTERS.resolve(library + ".filter"))) {
        if (!line.startsWith("--include-")) {
          continue;
        }
        String[] words = line.substring("--include-".length()).split(" ", 2);
        String name = words[1];
        if (words[0].equals("constant")) {
          Method constant =
              Class.forName(GENERATED + library + "." + library + "_h").getMethod(name);
          claims.add(name + " == " + constant.invoke(null));
        } else if (name.equals("ibv_qp_ex")) {
          // The members that are used, which follow the plain queue pair and its mutex.
          GroupLayout layout = ibv_qp_ex.layout();
          for (MemoryLayout member : layout.memberLayouts()) {
            String field = member.name().orElse("");
            if (field.startsWith("wr_")) {
              long offset = layout.byteOffset(groupElement(field)) + SrdRequests.shift(arch);
              claims.add("offsetof(struct ibv_qp_ex, %s) == %d".formatted(field, offset));
            }
          }
        } else if (words[0].matches("struct|union")
            && !name.startsWith("__")
            && !name.equals("verbs_context")) {
          var layout =
              (GroupLayout)
                  Class.forName(GENERATED + library + "." + name).getMethod("layout").invoke(null);
          describe(
              line.substring("--include-".length()),
              layout,
              arch.equals("aarch64") && WITH_MUTEX.contains(name),
              claims);
        }
      }
    }
    for (Field constant : Libc.class.getFields()) {
      claims.add(constant.getName() + " == " + constant.get(null));
    }
    claims.add("offsetof(struct ibv_context, abi_compat) == " + DeviceLimits.abiCompatOffset(arch));
    // This table grows at its front, so only distances from its end are fixed.
    String before =
        "offsetof(struct verbs_context, context) - offsetof(struct verbs_context, %s) == %d";
    long end = verbs_context.context$offset();
    claims.add(before.formatted("sz", end - verbs_context.sz$offset()));
    claims.add(before.formatted("query_device_ex", end - verbs_context.query_device_ex$offset()));
    return claims;
  }

  private static void describe(
      String type, GroupLayout layout, boolean stopAtMutex, List<String> claims) {
    // The library is told the size of these attributes, so that newer headers may add to them.
    if (!stopAtMutex) {
      claims.add(
          "sizeof(%s) %s %d"
              .formatted(
                  type,
                  type.endsWith("_ex") || type.contains("efadv_") ? ">=" : "==",
                  layout.byteSize()));
    }
    members(type, "", 0, layout, stopAtMutex, claims);
  }

  private static void members(
      String type,
      String prefix,
      long start,
      GroupLayout group,
      boolean stopAtMutex,
      List<String> claims) {
    long offset = start;
    for (MemoryLayout member : group.memberLayouts()) {
      String name = member.name().orElse("$padding");
      // Newer headers give padding a use and a name, and a flexible array has no size.
      if (!name.matches("\\$.*|_*pad.*|resv.*|reserved") && member.byteSize() > 0) {
        claims.add("offsetof(%s, %s%s) == %d".formatted(type, prefix, name, offset));
        if (name.equals("mutex") && stopAtMutex) {
          return;
        }
        claims.add(
            "sizeof(((%s *) 0)->%s%s) == %d".formatted(type, prefix, name, member.byteSize()));
      }
      if (member instanceof GroupLayout inner && !name.matches("mutex|cond")) {
        members(
            type,
            name.startsWith("$") ? prefix : prefix + name + ".",
            offset,
            inner,
            false,
            claims);
      }
      offset += group instanceof StructLayout ? member.byteSize() : 0;
    }
  }

  private Command compile(String compiler, List<String> claims) throws IOException {
    List<String> lines =
        new ArrayList<>(LIBRARIES.stream().map("#include \"%s.h\""::formatted).toList());
    claims.forEach(claim -> lines.add("_Static_assert(%s, \"%<s\");".formatted(claim)));
    Path source = Files.write(folder.resolve("layouts.c"), lines);
    // The cross compiler has its own libc and kernel headers; those of verbs are the same for all.
    return Command.run(
        List.of(
            compiler,
            "-fsyntax-only",
            "-iquote",
            FILTERS.toString(),
            "-idirafter",
            "/usr/include",
            source.toString()));
  }
}

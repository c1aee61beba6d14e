package io.pindown.cli.internal.plan;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.TablePlan;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.Subcommand;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.cli.internal.extents.ExtentList;
import io.pindown.cli.internal.extents.Extents;
import io.pindown.cli.internal.memory.Allocation;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.plan.PlanReport.Outcome;
import io.pindown.ffi.internal.os.Frames;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "plan",
    description = {
      "Shows the translation table that each driver builds for some memory.",
      "Describe the memory with --extents, or have it allocated with --size. Sizes and addresses"
          + " may be written like 4096, 64M, '64 MiB' or 0x4000000."
    },
    footer = {
      "  pindown plan --address 0x7f0000002000 --extents 0x103dcb2000+12K,0x103dd5d000+20K",
      "  pindown plan --extents extents.csv --driver efa --hex --svg plan.svg",
      "  pindown plan --size 1G --pages thp"
    })
public final class PlanCommand extends Subcommand {
  @Option(
      names = "--extents",
      paramLabel = "LIST|FILE",
      description =
          "The memory's bus ranges in virtual order, in whole host pages: ADDRESS+LENGTH,... or a"
              + " file (- for standard input) of CSV, of columns from a log, or of page addresses.")
  @Nullable String extents;

  @Option(
      names = "--address",
      paramLabel = "ADDRESS",
      description =
          "The first byte's virtual address. Default: from the va column, else the first extent's.")
  @Nullable Long address;

  @Option(
      names = "--length",
      paramLabel = "SIZE",
      description = "The bytes to register. Default: up to the end of the last extent.")
  @Nullable Long length;

  @Option(
      names = "--host-page-size",
      paramLabel = "SIZE",
      description = "The page size of the host that the extents are from. Default: 4K.")
  @Nullable Long hostPageSize;

  @Option(
      names = "--size",
      paramLabel = "SIZE",
      description = "Allocate this much memory and plan for it, instead of --extents.")
  @Nullable Long size;

  @Option(
      names = "--pages",
      paramLabel = "KIND",
      description = "The memory's pages: small, thp or hugetlb. Default: small.")
  Allocation.PageKind pages = Allocation.PageKind.SMALL;

  @Option(
      names = "--iova",
      paramLabel = "ADDRESS",
      description = "The address by which the keys know the first byte. Default: its own.")
  @Nullable Long iova;

  @Option(
      names = "--access",
      paramLabel = "RIGHT",
      split = "[,+]",
      splitSynopsisLabel = ",",
      description = "The rights, such as remote-read,remote-write. Default: local-write.")
  List<Access> rights = new ArrayList<>();

  @Option(
      names = "--driver",
      paramLabel = "NAME",
      description =
          "Plan for these drivers only, such as efa,mlx5. Default: all that have a model.")
  List<String> drivers = new ArrayList<>();

  @Option(names = "--hex", description = "Dump the bytes of the entries and commands.")
  boolean hex;

  @Option(names = "--svg", paramLabel = "FILE", description = "Also write the picture as SVG.")
  @Nullable Path svg;

  @Override
  public Integer call() {
    if (svg != null) {
      UserFiles.checkWritable(svg);
      if (extents != null && ExtentList.isReadFrom(extents, svg)) {
        throw Failures.mistake(
            "Cannot write " + svg + ": the extents are read from it. Give --svg another file.");
      }
    }
    Pindown pindown = pindowns.get();
    ModelNames models = new ModelNames(pindown.drivers());
    List<String> names = drivers.isEmpty() ? models.all() : models.parse(drivers);
    PageMap layout = layout();
    PageMap planned = iova == null ? layout : layout.withIova(iova);
    List<Outcome> outcomes = names.stream().map(name -> plan(pindown, name, planned)).toList();
    PlanReport report = new PlanReport(planned, access(), outcomes, hex);
    if (svg != null) {
      UserFiles.write(svg, SvgPicture.draw(report.picture()));
    }
    return root.show(report);
  }

  private Access access() {
    return rights.stream().reduce(Access::and).orElse(Access.LOCAL_WRITE);
  }

  private PageMap layout() {
    if (size == null && extents != null) {
      long page = Objects.requireNonNullElse(hostPageSize, 4096L);
      if (Long.bitCount(page) != 1) {
        throw Failures.mistake("--host-page-size must be a power of two, such as 4K or 64K.");
      }
      Extents read = ExtentList.read(extents, page);
      read.notes().forEach(note -> terminal.error("note: " + note));
      return described(read.list(), firstByte(read, page), page);
    }
    if (size == null) {
      throw Failures.mistake(
          "Say what to plan for: --extents 0x103dcb2000+12K,0x103dd5d000+20K, --extents FILE.csv,"
              + " or --size 64M.");
    }
    if (extents != null || address != null || length != null || hostPageSize != null) {
      throw Failures.mistake(
          "--size allocates memory, so it does not go with --extents, --address, --length or"
              + " --host-page-size. For the bytes to register within extents, use --length.");
    }
    try (Allocation memory = Allocation.of(size, pages, terminal)) {
      return Frames.ofLive(memory.segment());
    }
  }

  private long firstByte(Extents read, long page) {
    OptionalLong listed = read.virtualAddress();
    if (address == null) {
      return listed.orElse(read.list().getFirst().busAddress());
    }
    if (listed.isPresent() && (listed.getAsLong() & -page) != (address & -page)) {
      throw Failures.mistake(
          "--address is %s, but the extents' virtual addresses start at %s. Leave it out, or give one in that page."
              .formatted(Words.hex(address), Words.hex(listed.getAsLong())));
    }
    return address;
  }

  private PageMap described(List<Extent> list, long start, long page) {
    long most = total(list) - (start & (page - 1));
    // Malformed extents can leave no bytes. Pass 1, so that PageMap says what is wrong with them.
    PageMap whole = PageMap.of(start, Math.max(most, 1), list, page);
    return (length == null ? whole : shortened(whole, list, length))
        .withHugetlb(pages == Allocation.PageKind.HUGETLB);
  }

  private static PageMap shortened(PageMap whole, List<Extent> list, long length) {
    try {
      return PageMap.of(whole.address(), length, list, whole.hostPageSize());
    } catch (PindownException e) {
      long least = Math.max(1, whole.length() - whole.hostPageSize() + 1);
      throw Failures.mistake(
          ("%s List exactly the pages that the bytes touch, leave out --length, or give one from %s"
                  + " to %s.")
              .formatted(Failures.message(e), Words.number(least), Words.number(whole.length())));
    }
  }

  private static long total(List<Extent> list) {
    try {
      return list.stream().mapToLong(Extent::byteCount).reduce(0, Math::addExact);
    } catch (ArithmeticException e) {
      throw Failures.mistake("The extents add up to 8 EiB or more.");
    }
  }

  private Outcome plan(Pindown pindown, String driver, PageMap layout) {
    terminal.progress("Planning for " + driver);
    try {
      TablePlan plan = pindown.plan(driver, layout, access());
      return new PlanReport.Planned(driver, plan);
    } catch (PindownException e) {
      if (!drivers.isEmpty() && Failures.isMistake(e)) {
        throw e;
      }
      return new PlanReport.Refused(driver, e.reason(), Failures.message(e));
    }
  }
}

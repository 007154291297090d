/* The machine's whole firmware: a 64 KiB ROM that starts Linux at its PVH entry point. The emulator
 * has put the kernel and the initramfs in memory, so nothing is read from a disk or decompressed.
 * `run` defines the macros in capitals. */
#define ADDRESS(label) (0xF0000 + label - rom)
#define CODE_SEGMENT 8
#define DATA_SEGMENT 16

rom:
    .code16
real_mode:
    lgdtl %cs:gdt_pointer - rom
    mov $1, %eax /* protected mode, with no paging */
    mov %eax, %cr0
    ljmpl $CODE_SEGMENT, $ADDRESS(protected_mode)

    .code32
protected_mode:
    mov $DATA_SEGMENT, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    /* Bochs gives host memory to blocks of the guest's in the order of their first use, but loads
     * an image as if its blocks were in a row. Using them in order makes that true. */
    mov $KERNEL_START, %ebx
1:  mov (%ebx), %eax
    add $4096, %ebx
    cmp $INITRAMFS_START + INITRAMFS_SIZE + 4096, %ebx
    jb 1b
    mov $ADDRESS(start_info), %ebx
    mov $KERNEL_ENTRY, %eax
    jmp *%eax

    .balign 8
gdt:
    .quad 0, 0x00CF9B000000FFFF, 0x00CF93000000FFFF /* code and data, over all 4 GiB */
gdt_pointer:
    .word gdt_pointer - gdt - 1
    .long ADDRESS(gdt)

    .balign 8
start_info: /* Xen's struct hvm_start_info */
    .long 0x336EC578, 1, 0, 1 /* magic, version, flags, modules */
    .quad ADDRESS(initramfs), ADDRESS(command_line), 0, ADDRESS(memory_map)
    .long 2, 0 /* entries in the memory map */
initramfs:
    .quad INITRAMFS_START, INITRAMFS_SIZE, 0, 0
memory_map: /* start, size, and 1 for RAM */
    .quad 0, 0xA0000, 1
    .quad 0x100000, (MEGABYTES - 1) << 20, 1
command_line:
    .asciz COMMAND_LINE

    .org 0xFFF0 /* the reset vector */
    .code16
    ljmp $0xF000, $real_mode - rom
    .org 0x10000

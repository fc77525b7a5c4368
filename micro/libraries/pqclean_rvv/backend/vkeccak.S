// The permutation as it would be with the instruction that RISC-V's post-quantum task group has proposed:
// `vkeccak.vi vd, vs2, 24` runs the 24 rounds on 25 lanes of 64 bits, in a group of eight 256-bit registers.
//
// No core or emulator has it, so a jump to a model stands in its place. The model takes the state from the
// registers and leaves its answer there. pqlab knows these names (measurements/counts/instruction.py): it
// counts the jump as the instruction, at the user's cost, and counts nothing of the model.
#define LANES 25
#define SAVED_RA (8 * LANES)
#define SAVED_T0 (SAVED_RA + 8)
#define SAVED_A0 (SAVED_T0 + 8)
#define FRAME (SAVED_A0 + 8)

  .text
  .globl rvv_keccak_permute
  .type rvv_keccak_permute, @function
rvv_keccak_permute:
  vsetivli zero, LANES, e64, m8, ta, ma
  vle64.v v8, (a0)
  jal t0, vkeccak_model  // vkeccak.vi v8, v8, 24
  vse64.v v8, (a0)
  ret
  .size rvv_keccak_permute, . - rvv_keccak_permute

// It keeps what the function above relies on: ra, a0 and the vector length.
  .type vkeccak_model, @function
vkeccak_model:
  addi sp, sp, -FRAME
  sd ra, SAVED_RA(sp)
  sd t0, SAVED_T0(sp)
  sd a0, SAVED_A0(sp)
  vse64.v v8, (sp)
  mv a0, sp
  call vkeccak_model_rounds
  vsetivli zero, LANES, e64, m8, ta, ma
  vle64.v v8, (sp)
  ld ra, SAVED_RA(sp)
  ld t0, SAVED_T0(sp)
  ld a0, SAVED_A0(sp)
  addi sp, sp, FRAME
  jr t0
  .size vkeccak_model, . - vkeccak_model

  .section .note.GNU-stack, "", @progbits
